// Enables the extensions that a program asks for.

#if USES_FP64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#if WRITES_IMAGES
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
#endif
