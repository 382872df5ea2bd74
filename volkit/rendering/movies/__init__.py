"""Movies: which frames they have, and the files that hold them."""
