"""`python -m annotator` is the `fivefold` command."""

from annotator.cli import main

main()
