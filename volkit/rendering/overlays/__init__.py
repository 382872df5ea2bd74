"""What is drawn on a picture besides the volume."""
