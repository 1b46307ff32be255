"""Models that predict a rating from the ratings of similar users or items."""
