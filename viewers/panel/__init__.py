"""The side panel as plain data, which Qt, the page and the notebook each turn into their own widgets."""
