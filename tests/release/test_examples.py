"""The scripts in examples/, run as users run them."""

import numpy as np
import pytest
from PIL import Image

from tests import machine

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "example", sorted((machine.ROOT / "examples").glob("*.py")), ids=lambda path: path.stem
)
def test_examples_run_and_write_a_picture(example, tmp_path):
    run = machine.python(example, cwd=tmp_path, DISPLAY=None, WAYLAND_DISPLAY=None)
    assert run.returncode == 0, run.stderr
    contrasts = [np.asarray(Image.open(path).convert("L")).std() for path in tmp_path.glob("*.png")]
    assert min(contrasts) > 3
