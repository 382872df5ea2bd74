"""The host side of the ray marcher, whose kernels are in kernels/rendering/.

`resident_data` uploads each `channel`. A `prepared_scene` holds the tables and the `light_volume` that last
while only the camera moves. `program` assembles the kernels' source, and `uniforms` fills in their `View`
struct. `frame_marcher` launches a whole frame, and `picking` one ray.
"""
