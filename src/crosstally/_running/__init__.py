"""Passes over threads, arrays and Dask."""
