// A field in quads, the four voxels of a texel, whatever its form. A quad's place is (x / 4, y, z, 0).
// Buffers need `height` and `pitch` in scope.

#define AT(quad) (((size_t)(quad).z * height + (quad).y) * pitch + 4 * (quad).x)

#if defined(IMAGES)
__constant sampler_t exact = CLK_NORMALIZED_COORDS_FALSE | CLK_FILTER_NEAREST;
#define READ(field, quad) read_imagef(field, exact, quad)
#define WRITE(field, quad, value) write_imagef(field, quad, value)
#elif defined(HALVES)
#define READ(field, quad) vload_half4(0, SPAN(field, AT(quad), 4))
#define WRITE(field, quad, value) vstore_half4(value, 0, SPAN(field, AT(quad), 4))
#else
#define READ(field, quad) (*(const __global real4 *)SPAN(field, AT(quad), 4))
#define WRITE(field, quad, value) (*(__global real4 *)SPAN(field, AT(quad), 4) = (value))
#endif
