"""Devices and processes, signals, atomic files, errors, and plain data."""
