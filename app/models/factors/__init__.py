"""Models that describe each user and item by a vector of factors."""
