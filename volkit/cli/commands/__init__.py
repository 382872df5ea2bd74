"""The commands of `volkit`, one to a module. A command function's docstring is its `--help` text."""
