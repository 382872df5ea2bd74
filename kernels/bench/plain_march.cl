// The plainest ray march, for the benchmark: the mean of `steps` trilinear samples along parallel rays.
// bench/peers/cupy_peer.py has the same in CUDA.

__constant sampler_t trilinear = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

__kernel void plain_march(__read_only image3d_t voxels, __global float *picture, float4 corner, float4 across,
                          float4 down, float4 step, int width, int height, int steps)
{
    const int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    const float4 start = corner + (float)x * across + (float)y * down;
    float total = 0;
    #pragma unroll 4
    for (int k = 0; k < steps; k++)
        total += read_imagef(voxels, trilinear, start + (float)k * step).x;
    picture[y * width + x] = total / steps;
}
