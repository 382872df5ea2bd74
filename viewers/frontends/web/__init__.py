"""The viewer in a browser: one page, and the server that feeds it."""
