"""The two passes of `clusters`, and its selection."""
