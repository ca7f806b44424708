"""Scores as text: for the terminal, and as Markdown, LaTeX or CSV."""
