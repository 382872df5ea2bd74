"""Runs steps on grids that are on the device."""
