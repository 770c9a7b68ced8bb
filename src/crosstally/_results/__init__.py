"""Tallies to result rows: groups, intervals, means and gates."""
