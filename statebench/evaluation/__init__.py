"""Cells -> an answerer -> predictions -> scores -> a table."""
