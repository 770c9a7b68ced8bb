"""The kinds of scoring. Each says how to tally a batch, and what its formulas see."""
