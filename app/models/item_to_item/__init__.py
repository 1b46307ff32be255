"""Models that score an item by its links from the items in a user's history."""
