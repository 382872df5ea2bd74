// Front-to-back compositing, which is no integrator by itself. emission_absorption.cl uses it for the channels and the
// labels together, and defines COMPOSITES_CHANNELS for that; in any other mode it draws the labels alone. Where they
// overlap, extinctions add, and each gives its colour in proportion; so their order does not matter.

#include "rendering/core/ray_result.cl"
#include "rendering/core/ray_state.cl"
#include "rendering/core/transfer_function.cl"
#include "rendering/sampling/channels.cl"
#include "rendering/sampling/labels.cl"
#include "rendering/lighting/shading.cl"
#include "rendering/empty_space_skipping/traversal.cl"

typedef struct { Vec3 colour; floats extinction, at; ints channel; } MediumSample;

INLINE MediumSample mixture(MediumSample a, MediumSample b)
{
    const floats extinction = a.extinction + b.extinction;
    const ints b_leads = b.extinction > a.extinction;
    const Vec3 colour = v_mix(a.colour, b.colour, b.extinction > 0 ? native_divide(b.extinction, extinction) : (floats)(0));
    const MediumSample both = {colour, extinction, b_leads ? b.at : a.at, b_leads ? b.channel : a.channel};
    return both;
}

#if COMPOSITES_CHANNELS

#define FACE_DEPTH 4.0f
#define FACE_GRADIENT 0.3f

INLINE floats depth_at(const Ray *ray, floats at) { return at * ray->length * ABS(v_dot(ray->face, ray->direction)); }

// Matter that the entry face cuts through is lit with that face's normal, fading out over FACE_DEPTH. `face_extinction` is
// its extinction at the face.
INLINE Vec3 with_face(const Ray *ray, Vec3 gradient, floats at, floats extinction, floats face_extinction)
{
    if (!ANY(face_extinction > 0))
        return gradient;
    const floats depth = depth_at(ray, at);
    const floats share = v_clamp(2 - depth * (2 / FACE_DEPTH), 0, 1) * v_clamp(face_extinction / extinction, 0, 1);
    const Vec3 face = v_scale(ray->face, v_dot(gradient, ray->direction) > 0 ? (floats)(-FACE_GRADIENT) : (floats)(FACE_GRADIENT));
    return v_select(gradient, v_mix(gradient, face, share), share > 0 && v_dot(face, face) > 0);
}

// Returns `face_extinction` for the batch from k on, whose first sample is `value`. It is zero once the face is well behind.
INLINE floats update_face_extinction(const View *view, const Tables *tables, const Ray *ray, int c, ints k, floats value, floats face_extinction)
{
    face_extinction = k == 0 && IS_FINITE(value) ? extinction_of(view, tables, c, value) : face_extinction;
    return depth_at(ray, TO_FLOATS(k - 1)) < FACE_DEPTH ? face_extinction : (floats)(0);
}

// What the transfer function makes of a step: the value that gives its colour, and where along the ray that lies.
typedef struct { floats value, extinction, at; Vec3 colour; } Classified;

INLINE Classified classify_sample(const View *view, const Tables *tables, int c, floats value, floats at, ints shows)
{
    const floats zero = 0, extinction = shows && IS_FINITE(value) ? v_max(extinction_of(view, tables, c, value), zero) : zero;
    const Classified found = {value, extinction, at, v_splat((float3)(0))};
    return found;
}

// The step runs from a to b, and ends at `at`.
INLINE Classified classify_step(const View *view, const Ray *ray, int c, Preintegral a, Preintegral b, floats at, ints shows)
{
    const floats zero = 0;
    const ints absorbs = shows && may_absorb(a, b);
    Classified found = {zero, zero, zero, v_splat((float3)(0))};
    if (!ANY(absorbs))
        return found;
    floats centre;
    const floats mean = extinction_between(view, c, a, b, &centre);
    found.extinction = absorbs ? mean : zero;
    // Dense matter is seen mostly by its front, so the centre moves towards a. A thin shell has no extinction left at b,
    // and does not move.
    const floats depth = v_min(b.extinction, found.extinction) * ray->length;
    centre = v_max(centre - (1 - centre) * native_divide(depth, 6 + depth), zero);
    found.value = LERP(a.value, b.value, centre);
    found.at = at - 1 + centre;
    return found;
}

// Lighting costs far more than a sample, and changes slowly along a ray, since a gradient spans four voxels. So in thin
// matter, two short steps share the lighting of the even one's sample. No other sample of a brick's ray lies further back.
#define THIN_DEPTH 0.03f  // the optical depth of a step
typedef struct { Lighting lighting; floats at; } LitPlace;

INLINE floats place_to_light(const Ray *ray, floats at, floats even_at, floats extinction, floats face_extinction)
{
    const ints is_thin = extinction * ray->length < THIN_DEPTH && v_dot(ray->step, ray->step) < 1.001f;
    return is_thin && !(face_extinction > 0 && depth_at(ray, even_at) < FACE_DEPTH) ? even_at : at;
}

// A gradient's voxels include its sample's. So while a CPU's rays share their lighting, they read both at once.
#define READS_AHEAD (LANES == 8 && !CUBIC && CHANNELS == 1 && !IN_BRICKS)
typedef struct { bool is_read; Vec3 gradients[READS_AHEAD ? BATCH / 2 : 1]; } EvenGradients;

#if READS_AHEAD
// `last_at` is where the batch before this one was last lit.
INLINE bool is_worth_reading_ahead(const View *view, const Ray *ray, int3 size, ints k, floats phase, floats last_at)
{
    if (!view->channels[0].shading || !ANY(last_at == TO_FLOATS(k - 2) + phase))
        return false;
    return !ANY(!is_inner(position(ray, TO_FLOATS(k) + phase), size) || !is_inner(position(ray, TO_FLOATS(k + BATCH - 2) + phase), size));
}
#endif

// `last` is the channel's latest lighting along this ray. If `is_read`, the gradient at `even_at` is known.
INLINE MediumSample lit_sample(
    SCENE, const Ray *ray, int c, MediumSample medium, floats even_at, floats face_extinction, LitPlace *last, bool is_read, const Vec3 *even_gradient)
{
    const floats extinction = medium.extinction, at = medium.at;
    const bool is_weighted = view->channels[c].per_full_gradient > 0;
    if (!(view->channels[c].shading || is_weighted || LIGHT_VOLUME))
        return medium;
    const floats place = is_weighted ? at : place_to_light(ray, at, even_at, extinction, face_extinction);
    if (is_weighted || ANY(extinction > 0 && place != last->at)) {
        const Vec3 p = position(ray, place);
        Vec3 gradient = v_splat((float3)(0));
        if (is_read && !ANY(extinction > 0 && place != even_at))
            gradient = in_world_units(view, c, *even_gradient);
        else if (view->channels[c].shading || is_weighted)
            gradient = world_gradient(THE_SCENE, c, p);
        if (is_weighted)
            medium.extinction *= gradient_weight(view, c, gradient);
        if (view->channels[c].shading)
            last->lighting = surface_lighting(THE_SCENE, ray, p, with_face(ray, gradient, place, extinction, face_extinction), FAINT_GRADIENT);
        else
            last->lighting = flat_lighting(THE_SCENE, p);
        // A lane that absorbs nothing may lie outside its brick.
        last->at = extinction > 0 ? place : (floats)(NAN);
    }
    medium.colour = lit(medium.colour, last->lighting);
    return medium;
}

#endif

// With pre-integration, sample k lies at k, and ends the step that it stands for. Else it lies inside step k.
#define FIRST_STEP PREINTEGRATED

// A sample's chain of look-ups and divisions is longer than a CPU's out-of-order window. So there each stage is done for a
// whole batch before the next, and the samples overlap. A GPU has no registers for that, and other rays to run meanwhile.
#define STAGED (LANES > 1 ? BATCH : 1)
#define EACH_STAGED LOOP_UNROLLED_ON_GPUS for (int j = 0; j < STAGED; j++)

// What has been composited along a ray so far.
typedef struct { RayResult result; floats transmittance, face_extinctions[CHANNELS + 1]; Vec3 label_light; } Compositing;

INLINE Compositing start_compositing(void)
{
    Compositing compositing;
    compositing.result = empty_result();
    compositing.transmittance = 1;
    compositing.label_light = v_splat((float3)(0));
    EACH_CHANNEL compositing.face_extinctions[c] = 0;
    return compositing;
}

// The ray ends where its transmittance falls below `min_transmittance`.
INLINE void composite_samples(SCENE, const Ray *ray, floats jitter, floats min_transmittance, Compositing *compositing)
{
    const MacrocellWalk walk = start_walk(ray, size);
    const floats zero = 0, phase = PREINTEGRATED ? zero : jitter;
    const ints end = ray->count > 0 ? UNTIL(ray, ray->count + FIRST_STEP) : 0;
    RayResult result = compositing->result;
    floats transmittance = compositing->transmittance;
#if COMPOSITES_CHANNELS
    floats *const face_extinctions = compositing->face_extinctions;
    Preintegral previous[CHANNELS];
    const LitPlace nowhere = {{zero, zero}, (floats)(NAN)};
    LitPlace last_lit[CHANNELS];
    EACH_CHANNEL {
        const Preintegral none = {(floats)(NAN), zero, zero, zero};
        previous[c] = none;
        last_lit[c] = nowhere;
    }
#endif
#if LABELS
    ints last_label = -1;
    Vec3 label_light = compositing->label_light;
#endif
    ints is_in_matter = 0;  // then there is nothing to leap over
    // A brick looks at the sample before its first, to know where it comes from.
    for (ints k = FIRST(ray) > 0 ? FIRST(ray) - 1 : 0;; k += BATCH) {
        ints has_leapt = 0;
        const ints is_active = transmittance >= min_transmittance && k < end;
        if (view->skipping && ANY(is_active && !is_in_matter)) {
            // With pre-integration a step absorbs if either end is in an occupied macrocell, so the search starts, and the
            // march resumes, one sample earlier.
            const ints from = k > 0 ? k - FIRST_STEP : 0;
            const ints found = skip_empty_space(&walk, tables->distance_map, tables->distance_map, 0, 0, ray, from, phase, is_active) - FIRST_STEP;
            // Rays resume at even samples, so that those which march together also share their lighting in the same steps.
            has_leapt = (found & ~1) > k;
            k = has_leapt ? found & ~1 : k;
        }
        if (!ANY(transmittance >= min_transmittance && k < end))
            break;
#if COMPOSITES_CHANNELS
        floats values[CHANNELS][BATCH];
        LOCATE_BATCH(TO_FLOATS(k + i) + phase);
        EvenGradients even;
#if READS_AHEAD
        even.is_read = is_worth_reading_ahead(view, ray, size, k, phase, last_lit[0].at);
        EACH_SAMPLE values[0][i] = even.is_read && i % 2 == 0
            ? sample_site_and_gradient(voxels0, size, sites[i], &even.gradients[i / 2]) : sample_site(voxels0, size, sites[i]);
#else
        even.is_read = false;
#endif
        EACH_CHANNEL {
#if !READS_AHEAD
            READ_BATCH(values[c], c);
#endif
            previous[c].value = has_leapt ? (floats)(NAN) : previous[c].value;
            if (UNLIKELY(ANY(k == 0 || face_extinctions[c] > 0))) {
                const floats face_extinction = update_face_extinction(view, tables, ray, c, k, values[c][0], face_extinctions[c]);
                // A ray that has left this brick still runs in its lane, and must keep its extinction at the face.
                face_extinctions[c] = IN_BRICKS ? (k < end ? face_extinction : face_extinctions[c]) : face_extinction;
            }
        }
#endif
#if LABELS
        last_label = has_leapt ? -1 : last_label;
#endif
        LOOP_UNROLLED_ON_GPUS for (int first = 0; first < BATCH; first += STAGED) {
#define COUNTS(i) (k + (i) < end && transmittance >= min_transmittance && k + (i) >= (IN_BRICKS ? FIRST(ray) : k))
#if COMPOSITES_CHANNELS
            Classified classified[CHANNELS][STAGED];
            EACH_CHANNEL {
                Classified *const own = classified[c];
#if PREINTEGRATED
                Preintegral ends[STAGED + 1];
                ends[0] = previous[c];
                EACH_STAGED ends[j + 1] = preintegral_of(view, tables, c, values[c][first + j]);
                previous[c] = ends[STAGED];
#endif
                EACH_STAGED {
                    const int i = first + j;
                    const ints shows = CHANNELS > 1 ? COUNTS(i) && is_shown(view, c, ray) : COUNTS(i);
#if PREINTEGRATED
                    own[j] = classify_step(view, ray, c, ends[j], ends[j + 1], TO_FLOATS(k + i), shows);
#else
                    own[j] = classify_sample(view, tables, c, values[c][i], TO_FLOATS(k + i) + phase, shows);
#endif
                }
                EACH_STAGED if (ANY(own[j].extinction > 0))
                    own[j].colour = colour_of(view, tables, c, c, own[j].value);
            }
#endif
            EACH_STAGED {
                const int i = first + j;
                const ints counts = COUNTS(i);
                const floats at = TO_FLOATS(k + i) + phase;
                MediumSample medium = {v_splat((float3)(0)), zero, zero, (ints)(0)};
#if COMPOSITES_CHANNELS
                EACH_CHANNEL {
                    // Outside bricks a batch starts at an even sample, and this frees the registers between its pairs.
                    if (!IN_BRICKS && BATCH > 1 && i % 2 == 0)
                        last_lit[c] = nowhere;
                    const Classified found = classified[c][j];
                    const MediumSample unlit = {found.colour, STAGED == 1 ? found.extinction : counts ? found.extinction : zero, found.at, (ints)(c)};
                    if (!ANY(unlit.extinction > 0))
                        continue;
                    const floats even_at = TO_FLOATS(IN_BRICKS || BATCH == 1 ? (k + i) & ~1 : k + (i & ~1)) + phase;
                    const MediumSample own = lit_sample(
                        THE_SCENE, ray, c, unlit, even_at, face_extinctions[c], &last_lit[c], even.is_read, &even.gradients[READS_AHEAD ? i / 2 : 0]);
                    medium = CHANNELS > 1 ? mixture(medium, own) : own;
                }
#endif
#if LABELS
                const ints label = k + i < FIRST_STEP ? (ints)(-1) : label_at(tables, size, position(ray, at));
                const Gathered paint = gather(tables->label_colours, label < 0 ? 0 : label);
                const ints is_painted = counts && label >= 0 && paint.last > 0, enters = is_painted && label != last_label;
                last_label = label;
                // The segment before came from another level, whose labels may differ, so this one lights its first label anew.
                if (IN_BRICKS && view->ray_segment != NEXT_IN_ORDER)
                    last_label = k + i < FIRST(ray) ? -1 : last_label;
                if (ANY(enters))
                    label_light = v_select(label_light, label_surface(THE_SCENE, ray, at, label, paint.first), enters);
                const MediumSample own = {label_light, is_painted ? paint.last : zero, at, (ints)(OF_LABELS)};
                medium = mixture(medium, own);
#endif
                is_in_matter = medium.extinction > 0;
                if (!ANY(is_in_matter))
                    continue;
                const floats weight = transmittance * absorbed(medium.extinction * ray->length);
                result.light = v_mad(weight, medium.colour, result.light);
                result.where = v_select(result.where, position(ray, medium.at), weight > 0);
                result.channel = weight > 0 ? medium.channel : result.channel;
                transmittance -= weight;
            }
        }
    }
    compositing->result = result;
    compositing->transmittance = transmittance;
#if LABELS
    compositing->label_light = label_light;
#endif
}

INLINE RayResult finish_compositing(const Compositing *compositing, floats min_transmittance)
{
    RayResult result = compositing->result;
    const ints is_opaque = compositing->transmittance < min_transmittance;
    result.light = v_select(result.light, v_scale(result.light, 1 / (1 - compositing->transmittance)), is_opaque);
    result.opacity = is_opaque ? (floats)(1) : 1 - compositing->transmittance;
    return result;
}

INLINE RayResult composite(SCENE, const Ray *ray, floats jitter, floats min_transmittance)
{
    Compositing compositing = start_compositing();
    composite_samples(THE_SCENE, ray, jitter, min_transmittance, &compositing);
    return finish_compositing(&compositing, min_transmittance);
}

#if IN_BRICKS && (defined(COMPOSITES_CHANNELS) || LABEL_ROUND)

INLINE Compositing state_compositing(const RayState *state)
{
    Compositing compositing = start_compositing();
    compositing.result.light = state_vec3(state, COMPOSITING);
    compositing.transmittance = 1 - state->at[COMPOSITING + 3];
#if LABELS
    compositing.label_light = state_vec3(state, COMPOSITING + 4);
#endif
#if COMPOSITES_CHANNELS
    EACH_CHANNEL compositing.face_extinctions[c] = state->at[OF_CHANNELS + c];
#endif
    return compositing;
}

INLINE void set_state_compositing(RayState *state, const Compositing *compositing)
{
    set_state_vec3(state, COMPOSITING, compositing->result.light);
    state->at[COMPOSITING + 3] = 1 - compositing->transmittance;
#if LABELS
    set_state_vec3(state, COMPOSITING + 4, compositing->label_light);
#endif
#if COMPOSITES_CHANNELS
    EACH_CHANNEL state->at[OF_CHANNELS + c] = compositing->face_extinctions[c];
#endif
}

// Returns which rays have become opaque.
INLINE ints composite_brick(SCENE, const Ray *ray, floats jitter, RayState *state)
{
    Compositing compositing = state_compositing(state);
    composite_samples(THE_SCENE, ray, jitter, (floats)(MIN_TRANSMITTANCE), &compositing);
    set_state_compositing(state, &compositing);
    return compositing.transmittance < MIN_TRANSMITTANCE;
}

INLINE RayResult composited_bricks(const RayState *state)
{
    const Compositing compositing = state_compositing(state);
    return finish_compositing(&compositing, (floats)(MIN_TRANSMITTANCE));
}

#endif
