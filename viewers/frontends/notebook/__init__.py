"""The viewer in a Jupyter notebook.

`frontend` lays out a `pane` for each picture, made with jupyter_rfb, and the `panel`, made with ipywidgets.
"""
