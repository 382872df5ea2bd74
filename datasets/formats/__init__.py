"""One reader a format. Each gives a `Scan`, and reads no voxels for it."""
