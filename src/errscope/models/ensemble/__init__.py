"""A stack of unlike models, whose probabilities are pooled."""
