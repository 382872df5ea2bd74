"""The filters that `volkit filter` offers, and how its options become their arguments."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np

_FACES = ("mode", "cval")


@dataclass(frozen=True)
class Filter:
    function: str
    needs: tuple[str, ...] = ()
    takes: tuple[str, ...] = _FACES
    defaults: dict[str, Any] = field(default_factory=dict)


def _boxed(function: str, *needs: str) -> Filter:
    return Filter(function, needs, ("size", *_FACES), {"size": 3})


_STAGES = "erosion", "dilation", "opening", "closing"

FILTERS = {
    each.function.removesuffix("_filter").replace("_", "-"): each
    for each in (
        Filter("gaussian_filter", ("sigma",), ("order", "truncate", *_FACES)),
        *(_boxed(f"{name}_filter") for name in ("uniform", "median", "minimum", "maximum")),
        _boxed("rank_filter", "rank"),
        _boxed("percentile_filter", "percentile"),
        Filter("laplace"),
        *(
            Filter(f"gaussian_{name}", ("sigma",), ("truncate", *_FACES))
            for name in ("laplace", "gradient_magnitude")
        ),
        *(Filter(name, (), ("axis", *_FACES)) for name in ("sobel", "prewitt")),
        *(Filter(name, ("weights",)) for name in ("correlate", "convolve")),
        *(_boxed(f"grey_{stage}") for stage in _STAGES),
        *(Filter(f"binary_{stage}", (), ("size", "iterations")) for stage in _STAGES),
        Filter("anisotropic_diffusion", (), ("iterations", "kappa", "gamma")),
        Filter("denoise_tv_chambolle", (), ("weight", "iterations")),
    )
}


def named(name: str) -> tuple[str, Filter]:
    """SciPy's spelling will do too."""
    from volkit import checks

    name = checks.choice("filter", name.lower().replace("_", "-").removesuffix("-filter"), FILTERS)
    return name, FILTERS[name]


def keywords(chosen: Filter, options: dict[str, Any]) -> dict[str, Any]:
    arguments = dict(options)
    if chosen.function.startswith("binary") and "size" in arguments:
        from volkit.ndimage.filters.arguments import box

        arguments["structure"] = box(arguments.pop("size"), 3)
    own_name = {"anisotropic_diffusion": "niter", "denoise_tv_chambolle": "max_num_iter"}.get(chosen.function)
    if own_name and "iterations" in arguments:
        arguments[own_name] = arguments.pop("iterations")
    return arguments


def result_type(chosen: Filter, options: dict[str, Any], stored: "np.dtype[Any]") -> "np.dtype[Any]":
    import numpy as np

    from volkit.ndimage.filters.denoising import real_type

    if chosen.function in ("anisotropic_diffusion", "denoise_tv_chambolle"):
        return real_type(stored, np.float32)
    if stored.kind != "f" and is_derivative(chosen, options):
        return np.promote_types(stored, np.float32)
    return np.dtype(bool) if chosen.function.startswith("binary") else stored


def is_derivative(chosen: Filter, options: dict[str, Any]) -> bool:
    import numpy as np

    names = "laplace", "gaussian_laplace", "gaussian_gradient_magnitude", "sobel", "prewitt"
    return bool(
        chosen.function in names
        or np.any(options.get("order", 0))
        or np.less(options.get("weights", 0), 0).any()
    )


def keeps_ids(chosen: Filter) -> bool:
    """Whether each result is one of the input's values."""
    return chosen.function.startswith(
        ("median", "minimum", "maximum", "rank", "percentile", "grey", "binary")
    )
