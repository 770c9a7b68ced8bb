"""Turn the output of a benchmark harness into an ordinary log for `compare`."""
