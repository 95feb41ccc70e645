"""Results as terminal screens, pages, plots and frames.

`content/` says each result once, in the plain values of `blocks` and `charts`. `text`, `page` and
`plots` draw those values, and know nothing of results.
"""
