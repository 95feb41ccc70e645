"""Known distributions, their Bayes classifier and their Bayes error."""
