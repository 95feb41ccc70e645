"""Sealing a test set, the ledger of looks at it, and certificates."""
