"""Grids of runs: their manifest, their launchers and their collected results."""
