"""CPAR and M-CPAR: overlapping rules, learned by weighted covering, that vote."""
