"""The noise floor, the four parts of the error, and what to do next."""
