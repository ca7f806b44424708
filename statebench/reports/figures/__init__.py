"""Scores as figures. Importing any of these modules imports Matplotlib."""
