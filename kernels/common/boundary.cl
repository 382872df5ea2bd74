// Boundary rules: they fold a coordinate outside the grid back to the one that holds its value.
// To fold vectors too, the file that includes this one defines LANES_OF(type), the vector of that type.

#include "common/vectors.cl"

// DIRICHLET and NEUMANN are ANTIREFLECT and REFLECT with a constant added. They hold for one fold only.
enum { REFLECT, MIRROR, NEAREST, WRAP, CONSTANT, ANTIREFLECT, ANTIMIRROR, DIRICHLET, NEUMANN };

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

INLINE int flips_sign(int rule) { return rule == ANTIREFLECT || rule == ANTIMIRROR || rule == DIRICHLET; }

// `index` is inside the grid. `flips` counts changes of sign, and `side` is -1 or 1 past a constant face.
// Past a face that adds its constant, `side` is -2 or 2.
// A reach longer than the axis first drops whole periods; such axes are short, so floats divide exactly.
// Folding in a loop would be plainer, but dozens of small loops take compilers minutes.
#define DEFINE_FOLD(Name, name, type, floats, any_of, convert)                                         \
    typedef struct { type index, flips, side; } Name;                                                  \
    INLINE Name name##_once(Name at, type outside, int rule, int shift, int side)                      \
    {                                                                                                  \
        at.index = outside ? fold_slope(rule) * at.index + shift : at.index;                           \
        at.flips = outside ? at.flips + flips_sign(rule) : at.flips;                                   \
        if (rule == CONSTANT || rule >= DIRICHLET)                                                     \
            at.side = outside ? (type)(rule == CONSTANT ? side : 2 * side) : at.side;                  \
        return at;                                                                                     \
    }                                                                                                  \
    INLINE Name name(type i, int n, int low, int high)                                                 \
    {                                                                                                  \
        Name at = {i, (type)(0), (type)(0)};                                                           \
        const int top = low == WRAP ? 2 * n - 1 : high_shift(high, n);                                 \
        const int period = low == WRAP ? n : top - low_shift(low, n);                                  \
        if (fold_slope(low) && fold_slope(high) && UNLIKELY(any_of((i > top) | (i < -period)))) {        \
            const type excess = max(max(i - top, -period - i), (type)(0));                             \
            const type periods = convert(type, (convert(floats, excess + period) - 0.5f) / period);    \
            at.index -= (i < 0 ? -periods : periods) * period;                                         \
            at.flips = periods * (flips_sign(low) + flips_sign(high));                                 \
        }                                                                                              \
        at = name##_once(at, at.index < 0, low, low_shift(low, n), -1);                                \
        at = name##_once(at, at.index >= n, high, high_shift(high, n), 1);                             \
        return fold_slope(low) ? at : name##_once(at, at.index < 0, low, 0, -1);                       \
    }

#define CAST(type, value) ((type)(value))
DEFINE_FOLD(Fold, fold, int, float, , CAST)
#ifdef LANES_OF
DEFINE_FOLD(LaneFolds, fold_lanes, LANES_OF(int), LANES_OF(float), any, CONVERT)
#endif

// Folds a coordinate by a rule that is known only at run time and flips no signs. Past a constant face it gives -1.
INLINE int folded(int i, int n, int rule)
{
    if (UNLIKELY((uint)i >= (uint)n))
        return rule == CONSTANT ? -1 : fold(i, n, rule, rule).index;
    return i;
}
