"""Plots, chosen by what the results hold."""
