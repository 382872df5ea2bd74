// A trilinear sample by the hardware.

#define VOXELS __read_only image3d_t
__constant sampler_t trilinear = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

INLINE float sample(VOLUME, Triple p) { return IMAGE_SCALE * read_imagef(voxels, trilinear, (float4)(p.x, p.y, p.z, 0)).x; }
