// Reads and writes a field by quads, the four voxels of a texel, whether it is a buffer or an image.
// A quad's place has x / 4, y and z. Buffers need `height` and `pitch` in scope.

#include "common/vectors.cl"

#define AT(quad) (((size_t)(quad).z * height + (quad).y) * pitch + 4 * (quad).x)

#if USES_IMAGES
__constant sampler_t exact = CLK_NORMALIZED_COORDS_FALSE | CLK_FILTER_NEAREST;
#define TEXEL(quad) (int4)((quad).x, (quad).y, (quad).z, 0)
#define READ(field, quad) TO_REAL4(READ_IMAGE(field, exact, TEXEL(quad)))
#define WRITE(field, quad, value) write_imagef(field, TEXEL(quad), value)
#elif HALVES
#define READ(field, quad) vload_half4(0, SPAN(field, AT(quad), 4))
#define WRITE(field, quad, value) vstore_half4(value, 0, SPAN(field, AT(quad), 4))
#else
#define READ(field, quad) TO_REAL4(*(const __global QUAD *)SPAN(field, AT(quad), 4))
#define WRITE(field, quad, value) (*(__global real4 *)SPAN(field, AT(quad), 4) = (value))
#endif
