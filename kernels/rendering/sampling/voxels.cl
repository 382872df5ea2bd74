// The renderer keeps a volume as a dense buffer of VOXEL, and reads it as float.

#include "common/vectors.cl"

#if HALF_VOXELS
#define VOXEL_AT(voxels, i) vload_half(0, SPAN(voxels, i, 1))
#else
#define VOXEL_AT(voxels, i) ((float)voxels[i])
#endif
