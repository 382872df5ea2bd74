"""Other libraries as contenders. Each module imports its library, so it is loaded only when needed."""
