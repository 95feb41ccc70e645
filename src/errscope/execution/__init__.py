"""Runs work on threads or on a cluster, with progress and cancellation."""
