"""What is drawn over a rendered picture, described without any GUI toolkit.

`marks` are lines, areas, dots and text as plain data, and `captions` makes those for help and messages.
`eyes` places marks in each eye of a stereo layout. `painting` paints them for frontends that cannot.
`profile_plot` makes the marks of a line profile.
"""
