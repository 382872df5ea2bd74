// A stencil's extended field: its value, given the value at the folded coordinate.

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
