"""Runs the `volkit` command, as `python -m volkit`."""

from volkit.cli.main import main

main()
