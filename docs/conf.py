"""Sphinx's settings for the manual. `make docs` builds it."""

from pathlib import Path

import volkit

project = "volkit"
release = version = volkit.__version__

extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary"]
templates_path = [str(Path(__file__).with_name("templates"))]
# The source folder is the checkout, so that the pages can link to the two files at its top.
root_doc = "docs/index"
include_patterns = ["docs/**", "CHANGELOG.md", "CONTRIBUTING.md"]
exclude_patterns = [".*", "build", "docs/templates"]
html_theme = "furo"
html_show_copyright = False

myst_heading_anchors = 3
default_role = "code"
smartquotes = False  # Quoted values must stay as they are typed.

# The docstrings give each type in words, which is easier to read than its annotation.
autodoc_typehints = "none"
numpydoc_show_class_members = False
