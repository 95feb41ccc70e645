"""Turns results into terminal text, HTML and figures. Computes nothing."""
