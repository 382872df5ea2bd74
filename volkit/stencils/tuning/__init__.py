"""Measures other tunings of a plan than the built-in rule gives, and keeps the winners."""
