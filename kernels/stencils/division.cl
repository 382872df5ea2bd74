// Division of floats. NVIDIA's correctly rounded one branches, which keeps a kernel from doing other work meanwhile, and
// is many times slower for zeros. This one has no branch. It is exact if the quotient is a float, and else nearly always
// correctly rounded.

#include "stencils/types.cl"

#if PTX_DIVISION
INLINE float quotient(float a, float b)
{
    // This power of two is about 1 / sqrt(b). It keeps the reciprocal in range, and leaves `a` between itself and the quotient.
    const float scale = as_float(0x5f000000 - ((as_int(b) & 0x7f000000) >> 1));
    a *= scale, b *= scale;
    float reciprocal;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(b));
    const float rough = a * reciprocal, refined = fma(fma(-b, rough, a), reciprocal, rough);
    // Refining turns an infinity into NaN.
    return isnan(refined) ? rough : refined;
}

INLINE vec divide(vec a, vec b)
{
#if LANES == 1
    return quotient(a, b);
#else
#define HALF(v, w) quotient(v.s0, w.s0), quotient(v.s1, w.s1), quotient(v.s2, w.s2), quotient(v.s3, w.s3)
#if LANES == 4
    return (vec)(HALF(a, b));
#else
    return (vec)(HALF(a.lo, b.lo), HALF(a.hi, b.hi));
#endif
#endif
}
#endif
