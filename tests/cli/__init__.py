"""Tests of the `volkit` command line."""
