"""Decision trees: the fitted structure, greedy growth, and what can be derived from either."""
