"""Linear rules for two classes with the fewest training errors, not the least log loss."""
