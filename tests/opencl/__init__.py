"""Tests of devices, drivers, kernel builds and fields."""
