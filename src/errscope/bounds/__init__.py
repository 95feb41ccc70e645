"""Pure formulas: what a sample of a given size can prove."""
