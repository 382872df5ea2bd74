"""Sphinx's settings for the manual. `make docs` builds it."""

import volkit

project = "volkit"
release = version = volkit.__version__

extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary"]
templates_path = ["templates"]
exclude_patterns = ["templates"]
html_theme = "furo"
html_show_copyright = False

myst_heading_anchors = 3
default_role = "code"

# The docstrings give each type in words, which is easier to read than its annotation.
autodoc_typehints = "none"
numpydoc_show_class_members = False
