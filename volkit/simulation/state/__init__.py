"""What a simulation holds: its arguments, and their checkpoints.

`inputs` reads a rank's part of what the user gives, and `arguments` keeps it on the device.
`distributed_field` presents the ranks' parts as one field, and `checkpoint` saves and restores everything.
"""
