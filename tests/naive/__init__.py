"""A slow, obvious twin for every kernel."""
