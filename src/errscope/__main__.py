"""`python -m errscope`."""

from errscope.cli.main import main

main()
