"""Reads TIFF files.

`reader` finds the series and reads their pages. `tiff_metadata` takes their axes from tags, ImageJ's
description or `ome_xml`. `micromanager` reads Micro-Manager's two formats by their indices.
"""
