"""The report: results -> contest -> sections -> page."""
