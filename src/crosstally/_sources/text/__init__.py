"""Readers of delimited text and of JSON."""
