"""The report: results -> comparison -> sections -> page."""
