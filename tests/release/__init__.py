"""The promises to users: the pinned interface, stored files, the manual, and installs."""
