"""One module for each case. Each has a one-line docstring and `run(bench: Bench) -> None`."""
