"""What the renderer's features cost, each against the same picture without it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit.bench.cases.render_case import RenderCase
from volkit.bench.harness.benchmark import Benchmark
from volkit.bench.harness.comparison import Candidate, Entry, Workload, timed, times_as_fast
from volkit.rendering.renderer import Renderer
from volkit.rendering.scene.layer import Layer
from volkit.rendering.scene.scene import Scene
from volkit.rendering.scene.stereo import Frame, Size

LIGHT = {"shadows": True, "occlusion": True}

_OFF = {"preintegration": False}
_BONE = 1700
# Each contender's counterpart.
_COMPARED = {
    "all switched off": "plain",
    "pre-integrated": "plain",
    "shadows and occlusion": "pre-integrated",
    "cubic": "pre-integrated",
    "two channels": "pre-integrated",
    "labels": "pre-integrated",
    "sbs": "two mono frames",
    "anaglyph": "two mono frames",
    "rows": "pre-integrated",
    "checker": "pre-integrated",
}


def hold(benchmark: Benchmark, picture: RenderCase, name: str, path: str) -> dict[str, float]:
    """How many times its counterpart's time each takes. Each has a renderer, and so a stage, of its own."""
    voxels, (width, height) = picture.voxels, picture.size
    bones = (voxels > _BONE).astype(np.uint8)

    def contender(data: Any = voxels, labels: Any = None, frames: int = 1, **changes: Any) -> Candidate:
        renderer = Renderer(data, benchmark.device, path, labels=labels)

        def render(scene: Scene, size: Size) -> Frame:
            for _ in range(frames - 1):
                renderer.render(scene, size, **changes)
            return renderer.render(scene, size, **changes)

        return picture.contender(render, benchmark.is_cpu)

    def in_stereo(layout: str) -> Candidate:
        render = Renderer(voxels, benchmark.device, path).render
        pair = replace(picture, scene=picture.scene.replace(stereo="sbs"), size=(2 * width, height))
        if layout == "sbs":
            return pair.contender(render, benchmark.is_cpu)
        mixed = replace(picture, scene=picture.scene.replace(stereo=layout)).contender(
            render, benchmark.is_cpu
        )
        return replace(
            mixed, is_right=partial(_is_made_of, lambda: render(pair.check.scene, pair.size), layout)
        )

    second = Layer(opacity=((_BONE, 0), (_BONE + 300, 0.2)))
    first = Layer(clim=picture.look.clim, opacity=picture.look.opacity, cmap="ivory")
    set_ups: dict[str, Callable[[], Candidate]] = {
        "plain": partial(contender, **_OFF),
        "all switched off": partial(
            contender, [voxels] * 2, bones, layers=[first, Layer(visible=False)], label_opacity=0, **_OFF
        ),
        "pre-integrated": contender,
        "shadows and occlusion": partial(contender, **LIGHT),
        "cubic": partial(contender, interpolation="cubic"),
        "two channels": partial(contender, [voxels] * 2, layers=[first, second]),
        "labels": partial(contender, labels=bones),
        "two mono frames": partial(contender, frames=2),
        **{layout: partial(in_stereo, layout) for layout in ("sbs", "anaglyph", "rows", "checker")},
    }
    work = Workload(f"features on {path!r}, {name}", 1, "frames/s", repeats=len(picture.azimuths))
    results = timed(benchmark.hold(work, [Entry(*each) for each in set_ups.items()]))
    return {
        name: times_as_fast(results[other], results[name])
        for name, other in _COMPARED.items()
        if name in results and other in results
    }


def _is_made_of(side_by_side: Callable[[], Frame], layout: str, frame: NDArray[np.uint8]) -> bool:
    left, right = np.hsplit(side_by_side()[..., :3], 2)
    if layout == "anaglyph":
        is_seen = left.max(axis=2) > 128
        return bool(
            frame[is_seen, :3].any(axis=1).all() and not frame[(left | right).max(axis=2) == 0, :3].any()
        )
    y, x = np.indices(frame.shape[:2])[..., None]
    return np.array_equal(frame[..., :3], np.where((y + x * (layout == "checker")) % 2, right, left))


def verdict(costs: dict[str, float]) -> list[str]:
    clauses = [f"{name} {costs[name]:.2f}" for name in list(_COMPARED)[:3] if name in costs]
    if stereo := [costs[name] for name in list(_COMPARED)[-4:] if name in costs]:
        clauses.append(f"stereo {min(stereo):.2f} to {max(stereo):.2f}")
    return [f"against a frame without them, features cost: {', '.join(clauses)}"] * bool(clauses)
