"""Sealing a test set, the ledger of looks at it, and certificates.

Each line builds on those above it.

values       terms, results, certificate_file
hashes       hashing, joins, kinship
memory       ledger; traces of test sets; history
recognizing  fingerprint, matching, identity
sealing      placement, sealing
measuring    answers, evidence, planning, drift, leaderboard
spending     looks, statements, proving; prediction_file, predictions
"""
