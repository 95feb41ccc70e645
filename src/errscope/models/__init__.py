"""Hypothesis classes. Each kernel lives beside its estimator."""
