// A volume as the renderer keeps it: a dense buffer of VOXEL, read as float.

#ifdef HALF_VOXELS
#define VOXEL_AT(voxels, i) vload_half(i, voxels)
#else
#define VOXEL_AT(voxels, i) ((float)(voxels)[i])
#endif
