"""`compare`: a tally by question and run, lined up after the merge."""
