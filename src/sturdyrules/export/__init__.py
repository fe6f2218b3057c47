"""Models written for other programs: SQL, PMML, plain Python, HTML and a table of rules."""
