"""Train small models on StateBench and see which architectures can track state."""

__version__ = "0.1.0"
