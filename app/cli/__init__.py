"""The penchant command."""
