"""A run: its folder, its weights, and what it belongs to."""
