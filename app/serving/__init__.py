"""What an API process holds in memory, and the answers it gives from it."""
