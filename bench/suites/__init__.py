"""One module a suite. Each has `run`, which holds its contests and returns a verdict of one line."""
