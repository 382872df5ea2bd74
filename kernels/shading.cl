// Lights matter of a given colour.

#define GLOSS 0.22f
#define FLAT 0.60f          // the brightness of matter with no surface to light
#define FAINT_SLOPE 0.004f  // of the range a voxel; gradients well below this are noise
#define SKY_SHARE 0.3f      // of the light on such matter
#define CLEAR_OF_ITSELF 2.0f  // cells of the light volume or voxels, so that a surface does not shadow itself

INLINE Exposure exposure_beside(SCENE, Triple p, Triple direction)
{
    p = BY_CORNER(view, 1, p);
    return exposure_at(THE_SCENE, moved(p, (floats)(CLEAR_OF_ITSELF * (view->cells_a_voxel.w > 1 ? view->cells_a_voxel.w : 1)), to_voxel(view, direction)));
}

INLINE floats flat_brightness(Exposure exposure) { return LERP(exposure.sun, exposure.sky, SKY_SHARE); }

// With shading off, there are still shadows.
INLINE Triple unlit(SCENE, Triple p, Triple colour)
{
    // Whatever is both seen and lit faces this way.
    return times(colour, flat_brightness(exposure_beside(THE_SCENE, p, spread(1.4f * view->highlight.xyz))));
}

// Lights both sides of a surface. `slope` is the world gradient in ranges a unit; where it is well below
// `faint`, the light fades to flat.
INLINE Triple lit(SCENE, const Ray *ray, Triple p, Triple colour, Triple slope, float faint)
{
    const floats square = dotted(slope, slope), inverse = native_rsqrt(square), zero = 0;
    const ints has_surface = square > 1e-30f && square < INFINITY;
    const Triple normal = times(slope, dotted(slope, ray->heading) > 0 ? -inverse : inverse), to_light = spread(view->key_light.xyz);
    const floats certainty = native_divide(square, square + faint * faint);
    const Exposure exposure = exposure_beside(THE_SCENE, p, either(has_surface, mixed(to_light, normal, certainty), to_light));
    const floats key = view->key * greater(dotted(normal, to_light), zero);
    const floats around = view->ambient + view->fill * ABS(dotted(normal, spread(view->to_viewer.xyz)));
    const floats gloss = GLOSS * exposure.sun * fifth_square(greater(dotted(normal, spread(view->highlight.xyz)), zero));
    const floats white = has_surface ? certainty * gloss : zero, flat = FLAT * flat_brightness(exposure);
    const floats diffuse = exposure.sky * around + exposure.sun * key;
    return moved(triple(white, white, white), has_surface ? LERP(flat, diffuse, certainty) : flat, colour);
}
