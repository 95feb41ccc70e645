"""Splits, one evaluation loop, and the ways to choose among candidates."""
