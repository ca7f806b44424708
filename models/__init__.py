"""The model zoo. It knows tensors, and nothing of tasks, Hydra or files."""
