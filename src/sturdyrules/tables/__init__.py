"""The typed table in memory, its schema, and how DataFrames are encoded under a schema."""
