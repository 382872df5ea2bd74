// Samples a scene's channels, by number, with its interpolation.

#include "rendering/core/rays.cl"
#include "rendering/sampling/cubic.cl"

// OF_CHANNEL calls `function(voxels, size, place)` for channel c. Images cannot be chosen between, only calls on them.
#define CHOSEN(c, a, b, d, e) (CHANNELS < 2 || c == 0 ? a : CHANNELS < 3 || c == 1 ? b : CHANNELS < 4 || c == 2 ? d : e)
#if USES_IMAGES
#define OF_CHANNEL(c, function, place) \
    CHOSEN(c, function(voxels0, size, place), function(voxels1, size, place), function(voxels2, size, place), function(voxels3, size, place))
#else
#define OF_CHANNEL(c, function, place) function(CHOSEN(c, voxels0, voxels1, voxels2, voxels3), size, place)
#endif
#define EACH_CHANNEL LOOP_UNROLLED_ON_GPUS for (int c = 0; c < CHANNELS; c++)

#if CUBIC
#define VALUE_AT(c, p) OF_CHANNEL(c, sample_cubic, p)
#define GRADIENT_AT(c, p) OF_CHANNEL(c, sample_cubic_gradient, p)
#else
#define VALUE_AT(c, p) OF_CHANNEL(c, sample, p)
#define GRADIENT_AT(c, p) OF_CHANNEL(c, sample_gradient, p)
#endif

// The gradient is in world space, in shares of the channel's range for each unit.
INLINE Vec3 in_world_units(const View *view, int c, Vec3 gradient)
{
    return gradient_to_world(view, v_scale(gradient, (floats)(view->channels[c].per_range)));
}

INLINE Vec3 world_gradient(SCENE, int c, Vec3 p) { return in_world_units(view, c, GRADIENT_AT(c, p)); }

INLINE ints is_shown(const View *view, int c, const Ray *ray)
{
    return (ray->is_right_eye ? (ints)(view->channels[c].shown_to_right) : (ints)(view->channels[c].shown_to_left)) != 0;
}

// Rays take BATCH samples at a time, as their integrator defines it, so that their reads overlap. A CPU computes all their
// addresses first, since one sample's dependency chain is longer than its out-of-order window.
#define EACH_SAMPLE LOOP_UNROLLED_ON_GPUS for (int i = 0; i < BATCH; i++)

#if LANES == 8 && !CUBIC
#define LOCATE_BATCH(at) SampleSite sites[BATCH]; EACH_SAMPLE sites[i] = locate(position(ray, at), size, 0)
#define READ_BATCH(values, c) EACH_SAMPLE values[i] = OF_CHANNEL(c, sample_site, sites[i])
#else
#define LOCATE_BATCH(at) Vec3 sites[BATCH]; EACH_SAMPLE sites[i] = position(ray, at)
#define READ_BATCH(values, c) EACH_SAMPLE values[i] = VALUE_AT(c, sites[i])
#endif
#define SAMPLE_BATCH(values, c, at) floats values[BATCH]; LOCATE_BATCH(at); READ_BATCH(values, c)
