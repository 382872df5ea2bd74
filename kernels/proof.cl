// Tiny kernels that prove a device, since drivers list what they cannot always build.

#ifdef WRITES_IMAGE
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable

__kernel void proof(__write_only image3d_t out)
{
    const int z = get_global_id(0);
    for (int y = 0; y < 2; y++)
        for (int x = 0; x < 2; x++)
            write_imagef(out, (int4)(x, y, z, 0), (float4)(0, 1, 2, 3) + 4.0f * (x + 2 * y + 4 * z));
}

#else

__kernel void proof(__global float *out)
{
    const int half_index = get_global_id(0);
    for (int i = 16 * half_index; i < 16 * half_index + 16; i++)
        out[i] = i;
}

#endif
