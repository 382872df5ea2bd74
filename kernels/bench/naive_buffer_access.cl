// How naive_stencil.cl reaches buffers of ELEMENT.

#include "common/vectors.cl"

#define FIELDS const __global ELEMENT *restrict source, __global ELEMENT *restrict target
#define AT(k, j, i) (((OFFSET)(k) * height + (j)) * pitch + (i))

#if HALVES
#define READ(z, y, x) vload_half(0, SPAN(source, AT(z, y, x), 1))
#define WRITE(value) vstore_half(value, 0, SPAN(target, AT(z, y, x), 1))
#else
#define READ(z, y, x) source[AT(z, y, x)]
#define WRITE(value) target[AT(z, y, x)] = (value)
#endif
