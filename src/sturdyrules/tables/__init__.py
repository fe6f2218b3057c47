"""Files and DataFrames become typed tables of numbers."""
