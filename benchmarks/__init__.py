"""Times errscope beside its peers and checks that the answers agree: `python -m benchmarks`."""
