"""The host's structs are those of the kernels."""

import re

import pytest

from tests import machine
from volkit.rendering.raycasting.uniforms import VIEW


@pytest.mark.parametrize(("struct", "dtype"), [("View", VIEW), ("Channel", VIEW["channels"].base)])
def test_the_fields_have_the_names_and_the_order_of_scene_cl(struct, dtype):
    source = re.sub(r"//.*", "", (machine.ROOT / "kernels/rendering/core/scene.cl").read_text())
    body = re.search(rf"\{{([^{{}}]*)\}} {struct};", source)[1]
    assert tuple(re.findall(r"(\w+)(?:\[\d+\])?[,;]", body)) == dtype.names
