// Reads and writes a field by quads, the four voxels of a texel, whether it is a buffer or an image.
// A quad's place has x / 4, y and z. Buffers need `height` and `pitch` in scope.

#include "common/vectors.cl"

#define AT(quad) (((size_t)(quad).z * height + (quad).y) * pitch + 4 * (quad).x)

// READ_ASIDE is `count` quads further along `axis`, where 0 is x. PREFETCH_QUAD is a hint.
#if USES_IMAGES
__constant sampler_t exact = CLK_NORMALIZED_COORDS_FALSE | CLK_FILTER_NEAREST;
#define TEXEL(quad) (int4)((quad).x, (quad).y, (quad).z, 0)
#define READ_ASIDE(field, quad, axis, count) \
    TO_REAL4(READ_IMAGE(field, exact, TEXEL(quad) + (count) * (int4)(axis == 0, axis == 1, axis == 2, 0)))
#define WRITE(field, quad, value) write_imagef(field, TEXEL(quad), value)
#define PREFETCH_QUAD(field, quad)
#else
#define ASIDE(field, quad, axis, count) \
    SPAN(field, AT(quad) + (count) * (axis == 0 ? 4 : axis == 1 ? pitch : (long)height * pitch), 4)
#define PREFETCH_QUAD(field, quad) PREFETCH(ASIDE(field, quad, 0, 0))
#if HALVES
#define READ_ASIDE(field, quad, axis, count) vload_half4(0, ASIDE(field, quad, axis, count))
#define WRITE(field, quad, value) vstore_half4(value, 0, ASIDE(field, quad, 0, 0))
#else
#define READ_ASIDE(field, quad, axis, count) TO_REAL4(*(const __global QUAD *)ASIDE(field, quad, axis, count))
#define WRITE(field, quad, value) (*(__global real4 *)ASIDE(field, quad, 0, 0) = (value))
#endif
#endif

#define READ(field, quad) READ_ASIDE(field, quad, 0, 0)
