"""Theory that runs: weights set by formula, and what rounding adds. Nothing here is trained."""
