"""Counts and searches over the mirror, for people who look around."""
