"""Models written for other programs: JSON, SQL and PMML."""
