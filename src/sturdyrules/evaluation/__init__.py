"""Splits, masks, metrics and statistics, shared by the commands and the study."""
