"""What there is to say about each result, as a `View`. One module for each step."""
