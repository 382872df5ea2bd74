// Extends a field beyond its faces: turns the value at a folded coordinate into the value at the coordinate itself.

#include "stencils/types.cl"
#include "common/boundary.cl"

INLINE vec extend(vec value, Fold at, real2 cval)
{
    if (at.side) value = (vec)(at.side < 0 ? cval.x : cval.y);
    return at.flips & 1 ? -value : value;
}

INLINE vec extend_lanes(vec value, LaneFolds at, real2 cval)
{
    value = select(value, (vec)(cval.x), to_mask(at.side < 0));
    value = select(value, (vec)(cval.y), to_mask(at.side > 0));
    return select(value, -value, to_mask((at.flips & 1) != 0));
}
