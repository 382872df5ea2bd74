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

// These serve an axis with a face that adds its constant. The other face may replace the value by its own.
INLINE vec extend_wall(vec value, Fold at, real2 cval)
{
    const vec kept = at.side & 1 ? (vec)(0) : at.flips & 1 ? -value : value;
    return at.side ? kept + (at.side < 0 ? cval.x : cval.y) : kept;
}

#if LANES > 1
DEFINE_EXTEND_LANES(vec, real2, to_mask)
DEFINE_EXTEND_LANES(wide, long2, to_wide)

INLINE vec extend_wall_lanes(vec value, LaneFolds at, real2 cval)
{
    value = select(select(value, -value, to_mask((at.flips & 1) != 0)), (vec)(0), to_mask((at.side & 1) != 0));
    return select(value, value + select((vec)(cval.y), (vec)(cval.x), to_mask(at.side < 0)), to_mask(at.side != 0));
}
#endif
