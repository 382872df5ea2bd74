// The rays of a frame's pixels, cut to the volume, the crop box, the clip planes and the nearest slice.

// A ray's visible part, cut into `count` equal steps of `length`. Step k begins at start + k * step.
typedef struct {
    Triple start, step, heading;
    Triple face;  // the outward normal of the face by which it entered; zero if it began inside
    floats length;
    ints count, is_right_eye;
    ints is_cut;  // that face is the crop box's, or a clip plane
    ints ends_on_slice;
    Triple on_slice;
#if IN_PIECES
    ints first, stop;  // the samples that this piece takes
    float3 corner;
#endif
} Ray;

#if IN_PIECES
#define FIRST(ray) (ray)->first
#define UNTIL(ray, end) ((end) < (ray)->stop ? (end) : (ray)->stop)
#define FROM_FIRST(ray, k) ((k) + TO_FLOATS((ray)->first))
#else
#define FIRST(ray) (ints)(0)
#define UNTIL(ray, end) (end)
#define FROM_FIRST(ray, k) (k)
#endif

// Zero would make infinities, and those NaNs.
#define SAFE_INVERSE(a) (1 / (ABS(a) < 1e-20f ? (floats)(1e-20f) : a))
INLINE Triple safe_inverse(Triple v) { return triple(SAFE_INVERSE(v.x), SAFE_INVERSE(v.y), SAFE_INVERSE(v.z)); }

// Scaled first, so that the square cannot overflow.
INLINE Triple unit(Triple v)
{
    v = times(v, 1 / greater(greater(ABS(v.x), ABS(v.y)), ABS(v.z)));
    return times(v, 1 / sqrt(dotted(v, v)));
}

// Planes are given in voxels from the volume's centre, with normals scaled as gradients of world distance.
// This gives the distance along a ray to one, and how fast the ray leaves by it.
INLINE floats distance_to(float4 plane, Triple origin, Triple heading, floats *leaving)
{
    const floats rate = dotted(spread(plane.xyz), heading);
    *leaving = SAFE_INVERSE(rate);
    return (plane.w - dotted(spread(plane.xyz), origin)) * *leaving;
}

INLINE void cut_by(Ray *ray, float4 plane, Triple origin, Triple heading, floats *enter, floats *leave)
{
    floats leaving;
    const floats at = distance_to(plane, origin, heading, &leaving);
    const ints enters = leaving < 0 && at >= *enter;
    *enter = enters ? at : *enter;
    *leave = leaving > 0 ? lesser(at, *leave) : *leave;
    ray->face = either(enters, spread(plane.xyz), ray->face);
    ray->is_cut = ray->is_cut || enters;
}

#if IN_PIECES
INLINE void find_piece(Ray *ray, const View *view)
{
    const Triple inverse = safe_inverse(ray->step);
#define AT_FACE(axis, face) ((view->face.axis - ray->start.axis) * inverse.axis)
#define AT_FACES(choose, axis) choose(AT_FACE(axis, piece_low), AT_FACE(axis, piece_high))
    const floats enter = greater(greater(AT_FACES(lesser, x), AT_FACES(lesser, y)), AT_FACES(lesser, z));
    const floats leave = lesser(lesser(AT_FACES(greater, x), AT_FACES(greater, y)), AT_FACES(greater, z));
    const ints end = ray->count + 1, meets = enter <= leave && leave >= 0;
#define SAMPLE_AFTER(place) TO_INTS(lesser(greater(place + 1, (floats)(0)), TO_FLOATS(end)))
    const ints inside = meets ? SAMPLE_AFTER(enter) : end, beyond = meets ? SAMPLE_AFTER(leave) : end;
    ray->first = view->piece_part == BEFORE_BOX ? (ints)(0) : view->piece_part == AFTER_BOX ? beyond : inside;
    ray->stop = view->piece_part == BEFORE_BOX ? inside : view->piece_part == AFTER_BOX ? end : beyond;
    ray->corner = view->corner.xyz;
}
#endif

INLINE void divide_into_steps(Ray *ray, const View *view, Triple heading, floats span)
{
    const floats steps = span / view->step;
    ray->count = TO_INTS(steps);
    ray->count = TO_FLOATS(ray->count) < steps ? ray->count + 1 : ray->count;
    ray->length = span / greater(TO_FLOATS(ray->count), (floats)(1));
    ray->step = times(heading, ray->length);
#if IN_PIECES
    find_piece(ray, view);
#endif
}

INLINE Ray shortened(const View *view, const Ray *ray, floats span)
{
    Ray shorter = *ray;
    divide_into_steps(&shorter, view, to_voxel(view, ray->heading), span);
    return shorter;
}

// `count` is 0 for a ray that misses.
INLINE Ray cast(const View *view, const Tables *tables, ints is_right_eye, floats u, floats v)
{
#define OF_EYE(part) either(is_right_eye, spread(view->eyes[1].part.xyz), spread(view->eyes[0].part.xyz))
    Ray ray;
    ray.is_right_eye = is_right_eye;
    ray.is_cut = ray.ends_on_slice = 0;
    ray.heading = unit(moved(moved(OF_EYE(heading), u, OF_EYE(heading_u)), v, OF_EYE(heading_v)));
    const Triple origin = to_voxel(view, moved(moved(OF_EYE(origin), u, OF_EYE(origin_u)), v, OF_EYE(origin_v)));
    const Triple heading = to_voxel(view, ray.heading), inverse = safe_inverse(heading);
    const Triple half_size = spread(view->half_size.xyz);
    const floats zero = 0, one = 1;
#define ENTRY(axis) (((inverse.axis < 0 ? half_size.axis : -half_size.axis) - origin.axis) * inverse.axis)
#define EXIT(axis) (entries.axis + 2 * half_size.axis * ABS(inverse.axis))
#define OUTWARDS(axis, is_entry) (is_entry ? (inverse.axis < 0 ? one : -one) : zero)
    const Triple entries = triple(ENTRY(x), ENTRY(y), ENTRY(z));
    floats enter = greater(greater(entries.x, entries.y), greater(entries.z, zero));
    floats leave = lesser(lesser(EXIT(x), EXIT(y)), EXIT(z));
    const ints by_z = enter == entries.z, by_y = enter == entries.y && !by_z, by_x = enter == entries.x && !by_z && !by_y;
    ray.face = triple(OUTWARDS(x, by_x), OUTWARDS(y, by_y), OUTWARDS(z, by_z));
    for (int i = 0; i < view->crops_end; i++)
        cut_by(&ray, tables->planes[i], origin, heading, &enter, &leave);
#if SLICES
    for (int i = view->clips_end; i < view->slices_end; i++) {
        floats leaving;
        const floats at = distance_to(tables->planes[i], origin, heading, &leaving);
        // A slice on a face of the box counts as inside it.
        const ints is_nearest = at >= enter * (1 - 1e-5f) && at <= leave * (1 + 1e-5f) && ABS(leaving) < 1e19f;
        leave = is_nearest ? at : leave;
        ray.ends_on_slice = ray.ends_on_slice || is_nearest;
    }
    ray.on_slice = moved(moved(origin, ray.ends_on_slice ? leave : zero, heading), one, half_size);
#endif
    for (int i = view->crops_end; i < view->clips_end; i++)
        cut_by(&ray, tables->planes[i], origin, heading, &enter, &leave);
    const floats reach = leave - enter;
    const ints hits = reach > 1e-5f * enter * SLICES && IS_FINITE(reach);
    ray.start = moved(moved(origin, hits ? enter : zero, heading), one, half_size);
    ray.face = gradient_to_world(view, ray.face);
    ray.face = times(ray.face, native_rsqrt(greater(dotted(ray.face, ray.face), (floats)(1e-30f))));
    divide_into_steps(&ray, view, heading, hits ? reach : zero);
    return ray;
}

// Positions depend on k alone, never on the way there, so that neither skipping nor pieces move a sample.
INLINE Triple position(const Ray *ray, floats k) { return BY_CORNER(ray, -1, moved(ray->start, k, ray->step)); }

// A pixel, in the picture of the eye that it shows.
typedef struct { ints x, y, is_right_eye; } Pixel;

// An anaglyph shows both eyes, and `eye` says which is meant.
INLINE Pixel pixel_at(const View *view, ints x, ints y, int eye)
{
    const ints right_x = x - view->eye_corners.z, right_y = y - view->eye_corners.w;
    ints is_right_eye = right_x >= 0 && right_y >= 0 && right_x < view->eye_size.x && right_y < view->eye_size.y;
    if (view->eye_size.x == view->frame_size.x && view->eye_size.y == view->frame_size.y)
        is_right_eye = ((view->weave.x * x + view->weave.y * y + view->weave.z + eye) & 1) != 0;
    const Pixel pixel = {is_right_eye ? right_x : x - view->eye_corners.x, is_right_eye ? right_y : y - view->eye_corners.y, is_right_eye};
    return pixel;
}

INLINE floats fraction(floats positive) { return positive - TO_FLOATS(TO_INTS(positive)); }

// Interleaved gradient noise (Jimenez, 2014): even over every few pixels, and the same in both eyes.
INLINE floats jitter_at(Pixel pixel, int pass)
{
    const floats noise = 52.9829189f * fraction(0.06711056f * TO_FLOATS(pixel.x) + 0.00583715f * TO_FLOATS(pixel.y));
    return fraction(noise + 0.618034f * pass);
}

INLINE floats u_of(const View *view, Pixel pixel, float shift)
{
    return (TO_FLOATS(2 * pixel.x + 1 - view->eye_size.x) + 2 * shift) / (2 * view->eye_size.x);
}

INLINE floats v_of(const View *view, Pixel pixel, float shift)
{
    return (TO_FLOATS(view->eye_size.y - 2 * pixel.y - 1) + 2 * shift) / (2 * view->eye_size.y);
}

// `shift` is from the pixel's centre, in pixels.
INLINE Ray ray_through(const View *view, const Tables *tables, Pixel pixel, float2 shift)
{
    Ray ray = cast(view, tables, pixel.is_right_eye, u_of(view, pixel, shift.x), v_of(view, pixel, shift.y));
    // An odd frame has a last row or column that belongs to neither eye.
    const ints has_eye = pixel.x < view->eye_size.x && pixel.y < view->eye_size.y;
    ray.count = has_eye ? ray.count : 0;
    ray.ends_on_slice = ray.ends_on_slice && has_eye;
    return ray;
}

// What a ray meets: linear light, premultiplied by its opacity. Only picking uses `where` and `channel`.
typedef struct { Triple light; floats opacity; Triple where; ints channel; } Seen;

#define OF_LABELS -1  // as a channel

INLINE Seen nothing(void)
{
    const Seen seen = {spread((float3)(0)), (floats)(0), spread((float3)(0)), (ints)(0)};
    return seen;
}

INLINE Seen solid(Triple light, Triple where, int channel, ints is_there)
{
    const Seen seen = {either(is_there, light, spread((float3)(0))), is_there ? (floats)(1) : (floats)(0), where, (ints)(channel)};
    return seen;
}

INLINE Seen over(Seen front, Seen back)
{
    const ints hides = front.opacity >= 1;
    const Seen seen = {moved(front.light, 1 - front.opacity, back.light), front.opacity + (1 - front.opacity) * back.opacity,
                       either(hides, front.where, back.where), hides ? front.channel : back.channel};
    return seen;
}

// For projections and slices, whose channels add up. The brighter gives the place.
INLINE Seen added(Seen a, Seen b)
{
    const ints b_leads = b.opacity > a.opacity || b.light.x + b.light.y + b.light.z > a.light.x + a.light.y + a.light.z;
    const Seen seen = {moved(a.light, (floats)(1), b.light), greater(a.opacity, b.opacity),
                       either(b_leads, b.where, a.where), b_leads ? b.channel : a.channel};
    return seen;
}
