"""Formats with a header before or beside their voxels: NRRD, MetaImage, MRC, NumPy; and raw files."""

import bz2
import gzip
import json
import os
import pickle
import zlib

import numpy as np
import pytest

import volkit as vk
from tests.datasets import specimens
from tests.datasets.specimens import DATA, SPACING
from volkit.datasets.arrays import raw_array
from volkit.datasets.metadata.units import MICROMETRES

equal = np.testing.assert_array_equal
VOXELS = DATA.astype(">u2").tobytes()
NRRD = "NRRD0005\ntype: ushort\ndimension: 3\nsizes: 7 6 5\nspacings: 1 2 3\n"
NRRD += 'units: "{0}" "{0}" "{0}"\nendian: big\n'
META = "NDims = 3\nDimSize = 7 6 5\nElementSpacing = 1 2 3\n"
META += "ElementType = MET_USHORT\nElementByteOrderMSB = True\n"
AS_SAVED = {
    "clean": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "upper": lambda text: text.upper().encode(),
    "lower": lambda text: text.lower().encode(),
    "latin-1": lambda text: text.encode("latin-1"),
}


@pytest.fixture
def opened(tmp_path):
    pytest.importorskip("SimpleITK")

    def write_and_open(header, **files):
        for name, content in {"header": header, **files}.items():
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return vk.open(tmp_path / "header")

    return write_and_open


@pytest.mark.parametrize("saved", AS_SAVED)
@pytest.mark.parametrize("is_attached", [True, False])
def test_headers_open_however_they_were_saved(opened, saved, is_attached):
    nrrd = (
        NRRD.format("\N{MICRO SIGN}m") + "encoding: raw\n" + ("\n" if is_attached else "data file: Voxels\n")
    )
    meta = META + f"DistanceUnits = um\nElementDataFile = {'LOCAL' if is_attached else 'Voxels'}\n"
    for header in (nrrd, meta):
        volume = opened(AS_SAVED[saved](header) + VOXELS * is_attached, Voxels=VOXELS)
        equal(volume.read(), DATA)
        assert (volume.spacing, volume.unit) == (SPACING, "um")


@pytest.mark.parametrize(
    "unit", ["\N{MICRO SIGN}m", "\N{GREEK SMALL LETTER MU}m", "micron", "um", "Micrometers"]
)
def test_a_micrometre_has_many_spellings(opened, unit):
    assert opened(NRRD.format(unit) + "encoding: raw\ndata file: v\n", v=VOXELS).unit == "um"


PLANES = {f"p{z + 8:02}": VOXELS[84 * z : 84 * z + 84] for z in range(5)}
AS_TEXT = " ".join(map(str, DATA.ravel()))


@pytest.mark.parametrize(
    ("header", "files"),
    [
        (NRRD + "encoding: bzip2\nbyte skip: 3\ndata file: v\n", {"v": bz2.compress(b"abc" + VOXELS)}),
        (
            NRRD + "encoding: gz\nlineskip: 1\nbyte skip: -1\ndata file: v\n",
            {"v": b"hi\n" + gzip.compress(b"a" + VOXELS)},
        ),
        (
            NRRD + "encoding: raw\nbyte skip: -1\nsizes:=a key of the writer's\ndata file: v\n",
            {"v": b"abc" + VOXELS},
        ),
        (NRRD + "encoding: ascii\ndata file: v\n", {"v": AS_TEXT}),
        (NRRD + "encoding: hex\ndata file: v\n", {"v": VOXELS.hex("\n", 9)}),
        (META + "ElementDataFile = v.gz\n", {"v.gz": gzip.compress(VOXELS)}),
        (NRRD + "encoding: raw\ndata file: p%02d 8 12 1\n", PLANES),
        (NRRD + "encoding: raw\ndata file: LIST\n" + "\n".join(PLANES), PLANES),
        (META + "HeaderSize = 3\nElementDataFile = v\n", {"v": b"abc" + VOXELS}),
        (META + "HeaderSize = -1\nElementDataFile = v\n", {"v": b"abc" + VOXELS}),
        (META + "CompressedData = True\nElementDataFile = v\n", {"v": zlib.compress(VOXELS)}),
        (META + "BinaryData = False\nElementDataFile = v\n", {"v": AS_TEXT}),
        (META + "ElementDataFile = p%02d 8 12 1\n", PLANES),
        (META + "ElementDataFile = LIST 2D\n" + "\n".join(PLANES), PLANES),
    ],
    ids=range(14),
)
def test_every_way_to_store_the_voxels(opened, header, files):
    equal(opened(header.format("mm"), **files).read(), DATA)


def test_the_whole_stream_is_read_whatever_size_is_stated(opened):
    header = META + "CompressedData = True\nCompressedDataSize = 207\nElementDataFile = v\n"
    equal(opened(header, v=zlib.compress(VOXELS, level=0)).read(), DATA)


BARE = "NRRD0005\ntype: ushort\nendian: big\nencoding: raw\ndata file: v\n"
CUBE = BARE + "dimension: 3\nsizes: 7 6 5\n"
VECTORS = "space dimension: 3\nspace directions: (1,0,0) (0,2,0) (0,0,3)\n"


@pytest.mark.parametrize(
    ("lines", "spacing", "origin"),
    [
        ('spacings: 1 2000 0.3\nunits: "mm" "um" "cm"\n', (3, 2, 1), (0, 0, 0)),
        (VECTORS + 'space units: "mm" "cm" "um"\nspace origin: (1,1,1000)\n', (0.003, 20, 1), (1, 10, 1)),
        ("axis mins: 0 0 0\naxis maxs: 7 12 15\n", (3, 2, 1), (1.5, 1, 0.5)),
        ("axis mins: 0 0 0\naxis maxs: 6 10 12\ncenters: node node node\n", (3, 2, 1), (0, 0, 0)),
    ],
)
def test_nrrd_has_a_unit_for_each_axis_and_cells_by_default(opened, lines, spacing, origin):
    volume = opened(CUBE + lines, v=VOXELS)
    in_millimetres = np.multiply([volume.spacing, volume.origin], MICROMETRES[volume.unit or "mm"] / 1000)
    np.testing.assert_allclose(in_millimetres, [spacing, origin])


def test_nrrds_space_may_have_time(opened):
    header = BARE + "dimension: 4\nsizes: 7 6 5 2\nspace: left-posterior-superior-time\n"
    header += 'space directions: (1,0,0,0) (0,2,0,0) (0,0,3,0) (0,0,0,0.5)\nspace units: "mm" "mm" "mm" "s"\n'
    volume = opened(header, v=bytes(len(VOXELS)) + VOXELS)
    assert (volume.spacing, volume.times, volume.time_unit) == (SPACING, (0, 0.5), "s")
    equal(volume.read(1), DATA)


@pytest.mark.parametrize("vector", ["(0,2 0)", "(0,2,5,0)", "(0,2,0", "0,2,0", "(0,x,0)"])
def test_a_malformed_vector_is_refused(opened, vector):
    with pytest.raises(vk.VolkitError, match="vectors"):
        opened(CUBE + VECTORS.replace("(0,2,0)", vector), v=VOXELS)


@pytest.mark.parametrize(
    ("value", "cause"), [("65536", "range of uint16"), ("-1", "range of uint16"), ("1.5", r"'1\.5'")]
)
def test_a_text_value_that_its_type_cannot_hold_is_refused(opened, value, cause):
    with pytest.raises(vk.VolkitError, match=cause):
        opened(CUBE.replace("raw", "ascii"), v=f"{value} {AS_TEXT.split(' ', 1)[1]}").read()


@pytest.mark.parametrize(("flags", "version", "sign"), [(1, 0, -1), (5, 0, 1), (1, 20140, 1), (None, 0, 1)])
def test_imods_origin_has_the_other_sign_unless_it_says_otherwise(tmp_path, flags, version, sign):
    with pytest.importorskip("mrcfile").new(path := tmp_path / "a.mrc", DATA) as file:
        file.voxel_size, file.header.origin, file.header.nversion = 2, (10, 20, 30), version
    if flags is not None:
        with path.open("r+b") as file:
            file.seek(152)
            file.write(b"IMOD" + np.int32(flags).tobytes())
    equal(vk.open(path).origin, np.multiply(sign, (30, 20, 10)))


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        (META.replace("1 2 3", "0,5 0,5 1,5") + "ElementDataFile = v\n", "decimal points"),
        (META.replace("USHORT", "WORD") + "ElementDataFile = v\n", "type"),
        (META + "ElementDataFile = gone.raw\n", r"gone\.raw, which is missing"),
        (META + f"ElementDataFile = {os.devnull}\n", "not a regular file"),
        (NRRD + "encoding: raw\ndata file: p%d 1 999999999 1\n", "parts"),
        (NRRD + "encoding: zrl\ndata file: v\n", "encoding 'zrl'"),
    ],
    ids=range(6),
)
def test_a_bad_header_is_explained(opened, header, cause):
    with pytest.raises(vk.VolkitError, match=cause):
        opened(header, v=VOXELS)


@pytest.mark.parametrize("name", ["a.nrrd", "a.mha"])
def test_vectors_are_channels(tmp_path, name):
    itk = pytest.importorskip("SimpleITK")
    itk.WriteImage(itk.GetImageFromArray(DATA[..., None] + np.arange(6, dtype="u2"), True), tmp_path / name)
    equal(vk.open(tmp_path / name).read(c=5), DATA + 5)


def test_mrc_axes_follow_the_cell(tmp_path):
    with pytest.importorskip("mrcfile").new(
        tmp_path / "a.map.gz", DATA.transpose(1, 2, 0), compression="gzip"
    ) as file:
        header = file.header
        header.mapc, header.mapr, header.maps, header.mx, header.my, header.mz = 3, 1, 2, 10, 10, 10
        header.cella, header.cellb, header.nxstart = (10, 20, 30), (90, 90, 60), 4
    volume = vk.open(tmp_path / "a.map.gz")
    equal(volume.read(), DATA)
    assert (volume.spacing, volume.unit, volume.origin) == (SPACING, "angstrom", (12, 0, 0))
    np.testing.assert_allclose(volume.direction[:, 1], (0, np.sqrt(3) / 2, 0.5))


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.mark.parametrize(("name", "save"), [("a.npy", np.save), ("a.npz", np.savez)])
def test_numpys_objects_are_not_unpickled(tmp_path, name, save):
    trap, path = Trap(tmp_path / "sprung"), tmp_path / name
    save(path, np.full((2, 2, 2), trap))
    with pytest.raises(vk.VolkitError, match="holds pickled"):
        vk.open(path).read()
    assert not trap.path.exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"filters": [{"id": "pickle"}]}, "'pickle'"),
        # Behind a codec for text, zarr itself lets it pass.
        (
            {"filters": [{"id": "vlen-utf8"}, {"id": "pickle"}], "dtype": "|O", "fill_value": None},
            "holds pickled",
        ),
    ],
)
def test_zarr_chunks_are_not_unpickled(tmp_path, changes, message):
    trap, path = Trap(tmp_path / "sprung"), tmp_path / "a.zarr"
    pytest.importorskip("zarr").create_array(path, data=DATA, zarr_format=2, compressors=None)
    header = path / ".zarray"
    header.write_text(json.dumps(json.loads(header.read_text()) | changes))
    (path / "0.0.0").write_bytes(pickle.dumps(trap))
    with pytest.raises(vk.VolkitError, match=message):
        vk.open(path).read()
    assert not trap.path.exists()


def test_an_archive_lists_its_other_volumes(tmp_path, caplog):
    vk.open(path := specimens.npz(tmp_path))
    assert "'mask'" in caplog.text
    equal(vk.open(f"{path}:/mask").read(), DATA > 9)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("batch", [2, 30, 200, 10_000])
def test_any_region_of_a_raw_file(tmp_path, monkeypatch, pack, batch):
    monkeypatch.setattr(raw_array, "_BATCH", batch)
    (tmp_path / "a.raw").write_bytes(pack(b"head" + VOXELS))
    volume = vk.open(tmp_path / "a.raw", shape=DATA.shape, dtype=">u2", offset=4)
    random = np.random.default_rng(0)
    for _ in range(40):
        region = tuple(slice(*random.integers(-7, 8, 2), random.choice([-2, 1, 1, 3])) for _ in range(3))
        equal(volume.read(region=region), DATA[region])


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({}, "--shape 5,6,7 --dtype uint16"),
        ({"shape": (5, 6, 7)}, "both"),
        ({"shape": (5, 6, 8), "dtype": "u2"}, "420 bytes, but 5 x 6 x 8 voxels of uint16 need 480"),
        ({"shape": (5, 6, 6), "dtype": "u2"}, "--offset 60"),
        ({"shape": (5, 6, 7), "dtype": "float"}, "no size"),
        ({"shape": (5, 6, 7), "dtype": "word"}, "uint16"),
        ({"shape": (5, -6, 7), "dtype": "u2"}, "shape"),
    ],
)
def test_a_raw_file_must_be_described_rightly(tmp_path, given, cause):
    DATA.tofile(tmp_path / "skull_7x6x5.raw")
    with pytest.raises(vk.VolkitError, match=cause):
        vk.open(tmp_path / "skull_7x6x5.raw", **given)
