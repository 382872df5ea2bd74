// Extends a field beyond its faces: turns the value at a folded coordinate into the value at the coordinate itself.

#include "stencils/types.cl"
#include "common/boundary.cl"

#define DEFINE_EXTEND(type, pair)                                         \
    INLINE type extend_##type(type value, Fold at, pair cval)             \
    {                                                                     \
        if (at.side) value = (type)(at.side < 0 ? cval.x : cval.y);       \
        return at.flips & 1 ? -value : value;                             \
    }

#define DEFINE_EXTEND_LANES(type, pair, to_test)                          \
    INLINE type extend_##type##_lanes(type value, LaneFolds at, pair cval) \
    {                                                                     \
        value = select(value, (type)(cval.x), to_test(at.side < 0));      \
        value = select(value, (type)(cval.y), to_test(at.side > 0));      \
        return select(value, -value, to_test((at.flips & 1) != 0));       \
    }

DEFINE_EXTEND(vec, real2)
DEFINE_EXTEND(wide, long2)
#if LANES > 1
DEFINE_EXTEND_LANES(vec, real2, to_mask)
DEFINE_EXTEND_LANES(wide, long2, to_wide)
#endif
