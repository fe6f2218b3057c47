"""Fitted models as plain data: conditions, rules, and how they decide a row."""
