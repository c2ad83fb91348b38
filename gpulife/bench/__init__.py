"""The benchmark: every backend, and Golly, on the same soups."""
