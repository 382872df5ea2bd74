"""Random calls of every filter agree with SciPy, on each path and on both kinds of device."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ndimage.cases import FAMILIES, seeded
from tests.stencils.reference import PATHS


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("path", PATHS)
@seeded
@given(drawing=st.data())
def test_every_argument_means_what_it_does_in_scipy(family, path, drawing):
    drawing.draw(FAMILIES[family]()).check(path=path)


@pytest.mark.parametrize("family", FAMILIES)
@seeded
@given(drawing=st.data())
def test_the_other_kind_of_device(family, other_kind, drawing):
    drawing.draw(FAMILIES[family]()).check(device=other_kind)
