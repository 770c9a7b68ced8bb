"""Counts and centroids to numbers."""
