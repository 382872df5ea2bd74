"""What a simulation holds: its arguments, and their checkpoints.

`inputs` reads a rank's part of what the user gives, and `arguments` keeps it on the device, in the types that
the `equation` calls for. `distributed_field` presents the ranks' parts as one field. `checkpoint` saves and
restores everything, for a simulation of the same `identity`.
"""
