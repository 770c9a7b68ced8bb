"""Options to a finished run."""
