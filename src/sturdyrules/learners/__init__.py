"""One scikit-learn estimator for each learning method."""
