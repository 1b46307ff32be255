"""Measurements of a running service. docs/benchmarks.md has the commands and the results."""
