// A volume as the renderer keeps it: a dense buffer of VOXEL, read as float.

#ifdef HALF_VOXELS
#define VOXEL_AT(voxels, i) vload_half(0, SPAN(voxels, i, 1))
#else
#define VOXEL_AT(voxels, i) ((float)voxels[i])
#endif
