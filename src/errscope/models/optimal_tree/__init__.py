"""Trees with the fewest training errors, by branch and bound over every threshold."""
