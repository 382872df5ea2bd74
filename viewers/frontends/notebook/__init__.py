"""The viewer in a notebook: jupyter_rfb for its panes, and ipywidgets for its panel."""
