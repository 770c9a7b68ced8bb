"""All Numba code and the thread pool: arrays in, arrays out."""
