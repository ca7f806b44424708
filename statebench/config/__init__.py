"""From what a user types to the frozen settings that the rest receives."""
