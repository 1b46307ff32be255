"""Immutable folders of arrays with a manifest."""
