"""The state of counts, centroids and scatter, and how it adds."""
