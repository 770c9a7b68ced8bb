"""Whole runs: a source in, result rows out."""
