// PoCL reduces a whole vector of floats by the method for huge angles if one lane is huge, as a row's padding may be.
// That method is wrong for small angles, by as much as 0.014. So such a vector goes lane by lane.

#include "stencils/types.cl"

#if USES_TRIGONOMETRY && LANES > 1 && defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define DEFINE_GUARDED(function)                                          \
    NOINLINE vec function##_by_lane(vec angle)                            \
    {                                                                     \
        union { vec whole; real each[LANES]; } angles = {angle};          \
        _Pragma("nounroll") for (int lane = 0; lane < LANES; lane++)      \
            angles.each[lane] = function(angles.each[lane]);              \
        return angles.whole;                                              \
    }                                                                     \
    INLINE vec np_##function(vec angle)                                   \
    {                                                                     \
        return UNLIKELY(any(fabs(angle) >= (vec)(0x1p22f))) ? function##_by_lane(angle) : function(angle); \
    }
DEFINE_GUARDED(sin)
DEFINE_GUARDED(cos)
DEFINE_GUARDED(tan)
#else
#define np_sin sin
#define np_cos cos
#define np_tan tan
#endif
