"""Measuring models on rows that they were not trained on."""
