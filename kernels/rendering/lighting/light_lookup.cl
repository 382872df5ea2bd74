// Reads the light volume: a grid of cells over the volume and LIGHT_MARGIN cells around it. A cell is a word with
// the share of the key light that reaches it in its lowest byte, and of the light from all around in its third.
// The other two bytes are those of the next row, which halves the loads from a buffer.

#include "rendering/core/scene.cl"

typedef struct { floats key, ambient; } Visibility;

#if !LIGHT_VOLUME

INLINE Visibility visibility_at(SCENE, Vec3 p)
{
    const Visibility open = {(floats)(1), (floats)(1)};
    return open;
}

#elif USES_IMAGES

INLINE Visibility visibility_at(SCENE, Vec3 p)
{
    const float4 cell = read_imagef(light_cells, trilinear, (float4)(p.x, p.y, p.z, 0) * view->cells_per_voxel + LIGHT_MARGIN);
#ifdef __ENDIAN_LITTLE__
    const Visibility visibility = {cell.x, cell.z};
#else
    const Visibility visibility = {cell.w, cell.y};
#endif
    return visibility;
}

#else

#define TWO_BYTES 0x00ff00ff

// Interpolates cell i and its neighbours in the plane. Along x they are mixed in 256ths: each half of a word holds one product.
INLINE Visibility in_plane(const __global uint *light_cells, ints i, uints weight, floats along_y)
{
#if LANES == 8
#define TWO_CELLS(i) as_ulong(LOAD_UNALIGNED(uint, 2, SPAN(light_cells, i, 2)))
    const uint16 pairs = as_uint16((ulong8)(EACH_LANE(TWO_CELLS, i)));
#else
    const uint2 pairs = (uint2)(light_cells[i], light_cells[i + 1]);
#endif
    const uints low = (pairs.even & TWO_BYTES) * (256 - weight) + (pairs.odd & TWO_BYTES) * weight;
    const uints high = (pairs.even >> 8 & TWO_BYTES) * (256 - weight) + (pairs.odd >> 8 & TWO_BYTES) * weight;
#define ALONG_Y(part) LERP(TO_FLOATS(TO_INTS(low part)), TO_FLOATS(TO_INTS(high part)), along_y)
    const Visibility visibility = {ALONG_Y(& 0xffff), ALONG_Y(>> 16)};
    return visibility;
}

INLINE Visibility visibility_at(SCENE, Vec3 p)
{
#define IN_CELLS(axis) v_clamp(p.axis * view->cells_per_voxel.axis + (LIGHT_MARGIN - 0.5f), 0, view->light_size.axis - 1.001f)
    const Vec3 at = vec3(IN_CELLS(x), IN_CELLS(y), IN_CELLS(z));
    const ints x = TO_INTS(at.x), y = TO_INTS(at.y), z = TO_INTS(at.z);
    const int up = view->light_size.x, far = up * view->light_size.y;
    const ints i = z * far + y * up + x;
    const uints weight = TO_UINTS(TO_INTS(256 * (at.x - TO_FLOATS(x)) + 0.5f));
    const floats along_y = at.y - TO_FLOATS(y), along_z = at.z - TO_FLOATS(z);
    const Visibility near = in_plane(light_cells, i, weight, along_y), beyond = in_plane(light_cells, i + far, weight, along_y);
#define MIXED(part) LERP(near.part, beyond.part, along_z) * (1.0f / (255 * 256))
    const Visibility visibility = {MIXED(key), MIXED(ambient)};
    return visibility;
}

#endif
