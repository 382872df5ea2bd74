// Trilinear interpolation from an image, by the device's texture units.

#include "rendering/core/lanes.cl"
#include "rendering/sampling/voxels.cl"

#define VOXELS __read_only image3d_t
__constant sampler_t trilinear = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

INLINE float sample(VOLUME, Vec3 p) { return IMAGE_SCALE * read_imagef(voxels, trilinear, (float4)(p.x, p.y, p.z, 0)).x; }

#include "rendering/sampling/central_differences.cl"
