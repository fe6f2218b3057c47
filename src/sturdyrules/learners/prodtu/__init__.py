"""ProDTU: a decision tree for values that are intervals or distributions."""
