// What a frame depends on, and the rays of its pixels. World space has the volume's centre at its origin and
// the smallest voxel edge as its unit. rendering/parameters.py fills in this struct.

// The ray at (u, v), each from -1/2 to 1/2 with v upwards.
typedef struct { float4 origin, origin_u, origin_v, heading, heading_u, heading_v; } Eye;

typedef struct {
    Eye eyes[2];
    float4 to_voxel[3];  // rows of the map from world directions to voxel steps
    float4 key_light, highlight, to_viewer;
    float4 background;   // linear, premultiplied
    float4 lookups;      // first value and entries a unit: of the colour table, then of the extinction table
    int4 size;
    int4 eye_corners;    // where each eye's picture starts in the frame
    int4 weave;          // for interlacing: weights of x and y, and the phase
    int2 frame_size, eye_size;
    float step, iso, per_range;
    int shading, skipping, anaglyph, padding[2];
} View;

// A ray's part inside the volume, cut into `count` equal steps of `length`. Step k begins at start + k * step.
typedef struct {
    Triple start, step, heading;
    Triple face;  // the voxel axis along which it entered; zero if it began inside
    floats length;
    ints count;
} Ray;

INLINE Triple to_voxel(const View *view, Triple v)
{
    return triple(dotted(spread(view->to_voxel[0].xyz), v), dotted(spread(view->to_voxel[1].xyz), v),
                  dotted(spread(view->to_voxel[2].xyz), v));
}

INLINE Triple gradient_to_world(const View *view, Triple g)
{
    const Triple from_x = times(spread(view->to_voxel[0].xyz), g.x);
    return moved(moved(from_x, g.y, spread(view->to_voxel[1].xyz)), g.z, spread(view->to_voxel[2].xyz));
}

// Zero would make infinities, and those NaNs.
INLINE Triple safe_inverse(Triple v)
{
#define INVERSE(a) (1 / (ABS(a) < 1e-20f ? (floats)(1e-20f) : a))
    return triple(INVERSE(v.x), INVERSE(v.y), INVERSE(v.z));
}

// Scaled first, so that the square cannot overflow.
INLINE Triple unit(Triple v)
{
    v = times(v, 1 / greater(greater(ABS(v.x), ABS(v.y)), ABS(v.z)));
    return times(v, 1 / sqrt(dotted(v, v)));
}

// `count` is 0 for a ray that misses.
INLINE Ray cast(const View *view, ints is_right_eye, floats u, floats v)
{
#define OF_EYE(part) either(is_right_eye, spread(view->eyes[1].part.xyz), spread(view->eyes[0].part.xyz))
    Ray ray;
    ray.heading = unit(moved(moved(OF_EYE(heading), u, OF_EYE(heading_u)), v, OF_EYE(heading_v)));
    const Triple origin = to_voxel(view, moved(moved(OF_EYE(origin), u, OF_EYE(origin_u)), v, OF_EYE(origin_v)));
    const Triple heading = to_voxel(view, ray.heading), inverse = safe_inverse(heading);
    const Triple half_size = spread(0.5f * CONVERT(float3, view->size.xyz));
#define ENTRY(axis) (((inverse.axis < 0 ? half_size.axis : -half_size.axis) - origin.axis) * inverse.axis)
#define EXIT(axis) (entries.axis + 2 * half_size.axis * ABS(inverse.axis))
    const Triple entries = triple(ENTRY(x), ENTRY(y), ENTRY(z));
    const floats zero = 0, one = 1, enter = greater(greater(entries.x, entries.y), greater(entries.z, zero));
    const floats reach = lesser(lesser(EXIT(x), EXIT(y)), EXIT(z)) - enter;
    const floats span = reach > 0 && IS_FINITE(reach) ? reach : zero, steps = span / view->step;
    ray.count = TO_INTS(steps);
    ray.count = TO_FLOATS(ray.count) < steps ? ray.count + 1 : ray.count;
    ray.length = span / greater(TO_FLOATS(ray.count), one);
    ray.start = moved(moved(origin, enter, heading), one, half_size);
    ray.step = times(heading, ray.length);
    const ints by_z = enter == entries.z, by_y = enter == entries.y && !by_z, by_x = enter == entries.x && !by_z && !by_y;
    ray.face = triple(by_x ? one : zero, by_y ? one : zero, by_z ? one : zero);
    return ray;
}

// Positions depend on k alone, never on the way there, so that skipping moves no sample.
INLINE Triple position(const Ray *ray, floats k) { return moved(ray->start, k, ray->step); }
