// These statements go inside a kernel. They reduce any window to result[UNITS]. A unit is one vector of results, and TAP(u,
// k) is tap k of unit u. Nothing is unrolled over the taps, so a window of any size needs the same short build.
vec result[UNITS];
#define EACH_UNIT UNROLLED for (int u = 0; u < UNITS; u++)
#if defined(RANK)
// Bisects the range of values that holds the rank, and moves its ends to values that occur.
EACH_UNIT {
    vec low = (vec)(IDENTITY), high = ~low;
    for (int k = 0; k < count; k++) {
        const vec value = TAP(u, k);
        low = LESSER(low, value), high = GREATER(high, value);
    }
    while (any(low < high)) {
        const vec middle = (low & high) + ((low ^ high) >> 1);
        vec below = low, above = high, among = 0;
        for (int k = 0; k < count; k++) {
            const vec value = TAP(u, k), beyond = value > middle;
            const vec under = beyond ? low : value, over = beyond ? value : high;
            below = GREATER(below, under), above = LESSER(above, over);
            among += beyond;
        }
        const vec lower = among + count > rank;
        low = lower ? low : above, high = lower ? below : high;
    }
    result[u] = low;
}
#elif defined(NON_FLAT)
// Non-flat morphology takes the least or greatest of voxels plus weights. SciPy adds in the voxels' type, but for the first tap.
EACH_UNIT {
    result[u] = TAP(u, 0) + weights[0];
    for (int k = 1; k < count; k++) {
        vec value = quantize(TAP(u, k) + weights[k], source_type, 0);
        if (source_type == U64)
            value = value < 0 ? value + (work)0x1p64f : value;
        result[u] = (flip ? value > result[u] : value < result[u]) ? value : result[u];
    }
}
#else
// Subtracting the middle tap keeps a large constant in the data from costing precision. That tap's own weight comes after
// the others.
vec base[UNITS];
EACH_UNIT {
    result[u] = (vec)(IDENTITY), base[u] = 0;
#if !KEYS
    if (takes_base)
        base[u] = TAP(u, count / 2), base[u] = base[u] - base[u] == 0 ? base[u] : (vec)(0);
#endif
}
for (int k = 0; k < count; k++) {
    EACH_UNIT {
        const vec value = TAP(u, k) - base[u];
        result[u] = ACCUMULATE(result[u], value, weights[k]);
    }
}
#if !KEYS
EACH_UNIT result[u] += weights[count] * base[u];
#endif
EACH_UNIT result[u] = FLIPPED(quantize(result[u], to.type, rounding_slack));
#endif
