"""Models that choose their own members and parameters."""
