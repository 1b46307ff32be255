"""Backups: one zip of a whole service, which any later release restores."""
