"""Feedback as arrays: histories, interaction matrices, the rating scale and splits."""
