"""The one exception that this package raises for settings it refuses."""


class TaskError(ValueError):
    """A task, level, format or length that cannot be generated. The message names the key."""
