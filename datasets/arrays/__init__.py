"""Arrays that read from files on demand, and hold none open in between."""
