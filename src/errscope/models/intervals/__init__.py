"""Unions of intervals on one column, with the fewest training errors for every count at once."""
