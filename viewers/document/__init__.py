"""The data set that a viewer has open, and the background work that is done on it.

- `data_source` describes the data, and `document` joins it to an engine, a scene and the tools.
- `state` holds the current document and pictures, and `saved_edits` the edits of those that were left.
- `render_loop` renders frames; `live_feed`, `playback` and `refinement` bring new voxels to the device.
- `prebuilding` has the kernels built that the next click may need.
- `readout` finds the value under the pointer, and `exports` saves pictures, scenes and movies.
"""
