// Stores floats as halves, two to a word, for devices that have no narrower stores.

__kernel void pack_halves(const __global float *wide, __global uint *packed, uint count)
{
    const uint first = 2 * get_global_id(0);
    if (first >= count)
        return;
    uint pair;
    vstore_half2((float2)(wide[first], wide[min(first + 1, count - 1)]), 0, (half *)&pair);
    packed[first / 2] = pair;
}
