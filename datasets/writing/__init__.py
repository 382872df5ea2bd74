"""The files that volkit writes: volumes, time series and surfaces."""
