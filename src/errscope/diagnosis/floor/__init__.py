"""The noise floor: the lowest error that any model could reach on these columns, estimated."""
