"""Runs file readers in worker processes.

A few wrong bytes can crash HDF5 and other compiled readers, or send them round a loop for ever, and Python
can catch neither. In a worker, that costs only the process, and the user gets an error.

`worker_pool` starts workers and hands them calls, `worker` is their main loop, and `messages` is the protocol
between the two. `isolated_array` routes a lazy array's reads through the pool.
"""
