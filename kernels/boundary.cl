// Boundary rules: where a coordinate outside the grid finds its value.

enum { REFLECT, MIRROR, NEAREST, WRAP, CONSTANT, ANTIREFLECT, ANTIMIRROR };

// One fold takes coordinate i to slope * i + shift. An axis of one voxel has nothing to mirror.
INLINE int fold_slope(int rule)
{
    return rule == WRAP ? 1 : rule == NEAREST || rule == CONSTANT ? 0 : -1;
}

INLINE int edge_repeats(int rule, int n) { return (rule != MIRROR && rule != ANTIMIRROR) || n == 1; }

INLINE int low_shift(int rule, int n)
{
    return rule == WRAP ? n : fold_slope(rule) * edge_repeats(rule, n);
}

INLINE int high_shift(int rule, int n)
{
    return rule == WRAP ? -n : fold_slope(rule) == 0 ? n - 1 : 2 * n - 2 + edge_repeats(rule, n);
}

// `index` is inside the grid. `flips` counts changes of sign, and `side` is -1 or 1 past a constant face.
// A reach longer than the axis folds more than once.
#define DEFINE_FOLD(Name, name, type, any_of)                                                  \
    typedef struct { type index, flips, side; } Name;                                          \
    INLINE Name name(type i, int n, int low, int high)                                         \
    {                                                                                          \
        type flips = 0, side = 0;                                                              \
        while (RARELY(any_of((i < 0) | (i >= n)))) {                                           \
            if (low >= ANTIREFLECT) flips = i < 0 ? flips + 1 : flips;                         \
            if (high >= ANTIREFLECT) flips = i >= n ? flips + 1 : flips;                       \
            if (low == CONSTANT) side = i < 0 ? (type)(-1) : side;                             \
            if (high == CONSTANT) side = i >= n ? (type)(1) : side;                            \
            i = i < 0 ? fold_slope(low) * i + low_shift(low, n)                                \
              : i >= n ? fold_slope(high) * i + high_shift(high, n) : i;                       \
        }                                                                                      \
        Name result = {i, flips, side};                                                        \
        return result;                                                                         \
    }

DEFINE_FOLD(Fold, fold, int, )
DEFINE_FOLD(LaneFolds, fold_lanes, lanes, any)

// The extended field's value, given the value at the folded coordinate.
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
