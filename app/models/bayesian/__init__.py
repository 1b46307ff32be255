"""Factorisation whose every unknown, the penalties included, is sampled and averaged."""
