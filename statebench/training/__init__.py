"""The training loop, with its labels, optimisers, checkpoints and logs."""
