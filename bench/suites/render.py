"""Image against buffer, for frames that are read back to the host."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit.bench.cases import render_features
from volkit.bench.cases.render_case import CLIM, STEP, RenderCase, dense_voxels, sparse_voxels
from volkit.bench.harness.benchmark import Benchmark, peer_entry
from volkit.bench.harness.comparison import Candidate, Entry, Workload, timed, times_as_fast
from volkit.bench.harness.report import Result
from volkit.bench.roofline import ceilings, plain_march
from volkit.rendering.renderer import Renderer
from volkit.rendering.scene.scene import Scene
from volkit.rendering.volumes import sampling

_PATHS = ("image", "buffer")
_MOST_MEAN_DIFFERENCE = 1.5  # counts of 255, between two of volkit's renderings of one scene
_LARGEST_EDGE = 1024


class Specimen:
    """One volume, kept on the device in each of the ways that are timed."""

    def __init__(self, benchmark: Benchmark, kind: str, voxels: NDArray[np.uint16]) -> None:
        self._benchmark, self._kind, self.voxels = benchmark, kind, voxels
        self._renderer = cache(
            lambda path, skipping: Renderer(voxels, benchmark.device, path, skipping=skipping)
        )

    def features(self, scene: Scene, path: str) -> dict[str, float]:
        picture = self._picture(scene)
        return render_features.hold(self._benchmark, picture, self._name(picture), path)

    def _picture(self, scene: Scene) -> RenderCase:
        is_cpu = self._benchmark.is_cpu
        width, height = (min(3 * len(self.voxels), 768),) * 2 if is_cpu else (1920, 1080)
        azimuths = (30,) if is_cpu else tuple(range(60, 391, 30))
        look = self._renderer("buffer", True)._engine.look(scene)
        return RenderCase(self.voxels, scene, look, (width * (2 if scene.stereo else 1), height), azimuths)

    def _name(self, picture: RenderCase) -> str:
        (width, height), eyes = picture.size, 2 if picture.scene.stereo else 1
        return f"{self._kind} {len(self.voxels)}^3, {width // eyes}x{height}{' an eye' * (eyes - 1)}"

    def hold(self, name: str, scene: Scene, without_skipping: bool = True) -> dict[str, Result]:
        benchmark, edge, picture = self._benchmark, len(self.voxels), self._picture(scene)
        reference = cache(lambda: self._renderer("buffer", True).render(picture.check.scene, picture.size))
        own = partial(self._contender, picture, reference)
        entries = [Entry(path, partial(own, path, True)) for path in _PATHS]
        entries += [
            Entry(f"{path}, no skipping", partial(own, path, False)) for path in _PATHS * without_skipping
        ]
        peers = [] if scene.stereo else benchmark.peers("vispy", "VTK")
        work = Workload(
            f"{name}, {self._name(picture)}",
            1,
            "pairs/s" if scene.stereo else "frames/s",
            repeats=len(picture.azimuths),
            parameters={"mode": scene.mode, "volume": self._kind, "edge": edge, "size": picture.size},
        )
        return timed(
            benchmark.hold(work, [*entries, *(peer_entry(each, "rendering", picture) for each in peers)])
        )

    def _contender(
        self, picture: RenderCase, reference: Callable[[], Any], path: str, skipping: bool
    ) -> Candidate:
        """Its frame must also match the `reference`, sampled by hand, unless that fails the check itself."""
        benchmark = self._benchmark
        obstacle = path == "image" and sampling.image_obstacle(
            benchmark.runtime, (len(self.voxels),) * 3, self.voxels.dtype
        )
        # The table tells of a fallback, so the renderer need not.
        render = self._renderer("buffer" if obstacle else path, skipping).render
        details = {"fell_back_to": "buffer", "remark": obstacle} if obstacle else {}

        def is_right(frame: NDArray[np.uint8]) -> bool:
            difference = np.abs(frame.astype(np.int16) - reference())[..., :3].mean()
            agrees = difference <= _MOST_MEAN_DIFFERENCE or not picture.check.fits_volkits(reference())
            return picture.check.fits_volkits(frame) and bool(agrees)

        return replace(picture.contender(render, benchmark.is_cpu, **details), is_right=is_right)


def run(benchmark: Benchmark) -> str:
    options = benchmark.options
    edge = benchmark.fitting_edge((256, 128) if benchmark.is_cpu else (512, 256, 128), 2)
    edge = options.edge or (benchmark.edge if options.quick else edge)
    mip, dvr = Scene(mode="mip", clim=CLIM, step=STEP), Scene(step=STEP)
    benchmark.announce("making the phantom")
    sparse = Specimen(benchmark, "sparse", sparse_voxels(benchmark.device, edge))
    contests = {"lit dvr": sparse.hold("lit dvr", dvr)}
    stereo = sparse.hold("lit dvr in stereo", dvr.replace(stereo="sbs"), without_skipping=False)
    if options.quick and benchmark.is_cpu:
        return _verdict(contests, stereo, {}, {})
    contests["mip"] = sparse.hold("mip", mip)
    contests["iso"] = sparse.hold("iso", dvr.replace(mode="iso"))
    lit_pair = dvr.replace(stereo="sbs", **render_features.LIGHT)
    sparse.hold("shadows and occlusion in stereo", lit_pair, without_skipping=False)
    costs = (
        {}
        if options.quick
        else sparse.features(
            dvr, "buffer" if benchmark.is_cpu or not benchmark.runtime.capabilities.images else "image"
        )
    )
    marches = _plain_march(benchmark, sparse.voxels)
    del sparse
    dense = Specimen(benchmark, "dense", dense_voxels(edge))
    haze = [(CLIM[0], 0.0), (CLIM[1], min(6 / edge, 1))]
    contests["dense lit dvr"] = dense.hold("lit dvr", dvr.replace(clim=CLIM, opacity=haze))
    unlit = dvr.replace(clim=CLIM, opacity=haze, shading=False)
    contests["dense unlit dvr"] = dense.hold("unlit dvr", unlit, without_skipping=False)
    if not benchmark.is_cpu:
        dense.hold(
            "shadows and occlusion in stereo",
            lit_pair.replace(clim=CLIM, opacity=haze),
            without_skipping=False,
        )
    contests["dense mip"] = dense.hold("mip", mip)
    del dense
    if (
        not (benchmark.is_cpu or options.quick or options.edge)
        and benchmark.fitting_edge([_LARGEST_EDGE], 4, 4) > edge
    ):
        benchmark.announce("making the large phantom")
        large = Specimen(benchmark, "sparse", sparse_voxels(benchmark.device, _LARGEST_EDGE))
        large.hold("lit dvr in stereo", dvr.replace(stereo="sbs"), without_skipping=False)
    return _verdict(contests, stereo, marches, costs)


def _plain_march(benchmark: Benchmark, voxels: NDArray[np.uint16]) -> dict[str, Result]:
    edge = len(voxels)
    march = plain_march.March(voxels, (edge // 2,) * 2 if benchmark.is_cpu else (1920, 1080), edge)
    rate = ceilings.sampling(benchmark)
    work = march.work(
        f"plain march, {edge}^3, {march.size[0]}x{march.size[1]}",
        {"sampling": march.samples / rate / 1e9} if rate else {},
    )
    cuda = [
        peer_entry("CuPy", "marching", benchmark, march)._replace(name="CUDA")
        for _ in benchmark.peers("CuPy", unasked=True)
    ]
    return timed(
        benchmark.hold(work, [Entry("OpenCL", partial(plain_march.in_opencl, benchmark, march)), *cuda])
    )


def _verdict(
    contests: dict[str, dict[str, Result]],
    stereo: dict[str, Result],
    marches: dict[str, Result],
    costs: dict[str, float],
) -> str:
    lit = contests["lit dvr"]
    paths = sorted((path for path in _PATHS if path in lit), key=lambda path: lit[path].seconds or 0)
    if not paths:
        return "No picture could be timed."
    best = paths[0]
    parts = [
        f"For lit dvr {best!r} "
        + (
            f"is {times_as_fast(lit[best], lit[paths[1]]):.1f} times as fast as {paths[1]!r}"
            if paths[1:]
            else "alone ran"
        )
    ]
    if unskipped := lit.get(f"{best}, no skipping"):
        parts.append(f"skipping makes it {times_as_fast(lit[best], unskipped):.1f} times as fast")
    if best in stereo:
        parts.append(f"a stereo pair costs {times_as_fast(lit[best], stereo[best]):.1f} frames")
    if leads := [
        times_as_fast(each[best], peer)
        for each in contests.values()
        for peer in each.values()
        if peer.is_peer and best in each
    ]:
        parts.append(
            f"over all pictures it is {min(leads):.1f} to {max(leads):.1f} times as fast as the peers"
        )
    if len(marches) == 2:
        parts.append(
            f"OpenCL marches at {times_as_fast(marches['OpenCL'], marches['CUDA']):.2f} of CUDA's speed"
        )
    return f"{'; '.join([*parts, *render_features.verdict(costs)])}."
