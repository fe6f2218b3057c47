"""The accuracy benchmark. docs/benchmarks.md describes it."""
