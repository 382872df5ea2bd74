"""Runs readers in a process of their own.

A few wrong bytes can crash HDF5 and other compiled readers, or send them round a loop for ever, and Python
can catch neither. There, it costs the helper process, and the user gets an error.
"""
