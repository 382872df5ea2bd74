"""The ray marcher, and everything that a picture depends on."""
