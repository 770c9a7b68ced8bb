"""The one gate where users' labels, weights and features become checked plain arrays."""
