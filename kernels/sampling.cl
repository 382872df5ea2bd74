// What the ways of sampling share. Positions are in voxels, (x, y, z), from the volume's corner: voxel i spans i to i + 1.
// Rays take BATCH samples at a time: on a CPU they fill a vector, and on a GPU their reads overlap.

#if BATCH == 8
typedef float8 batch;
#define BATCH_OFFSETS (float8)(0, 1, 2, 3, 4, 5, 6, 7)
#define store_batch vstore8
#else
typedef float4 batch;
#define BATCH_OFFSETS (float4)(0, 1, 2, 3)
#define store_batch vstore4
#endif

#define LERP(a, b, t) ((a) + ((b) - (a)) * (t))

// Each way defines VOXELS, the type of the kernel's argument, and from it `sample_batch` and `sample_gradient`.
#define VOLUME VOXELS voxels, const int3 size
