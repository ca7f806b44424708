"""What a score proves: each level's algebra, and what shortcuts can reach without it."""
