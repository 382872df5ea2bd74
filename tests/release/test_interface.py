import json
import re
from pathlib import Path

import pytest

from tests import machine
from tests.release import interface

STORED = Path(__file__).with_name("version_1")


def test_nothing_that_was_released_has_changed():
    assert list(interface.breaks(interface.pinned(), interface.current())) == []


def test_all_that_is_public_is_pinned():
    assert interface.current() == interface.pinned(), "run: python -m tests.release.interface"


@pytest.mark.parametrize(
    ("new", "is_break"),
    [
        (["a", "b=1", "*", "c=2", "d=3"], False),
        (["b=1", "a", "*", "c=2"], True),
        (["a", "b=2", "*", "c=2"], True),
        (["a", "*", "b=1", "c=2"], True),
        (["a", "b=1", "*"], True),
        (["a", "b=1", "*", "c=2", "d"], True),
    ],
)
def test_a_break_is_told_from_an_addition(new, is_break):
    assert any(interface.breaks({"f()": ["a", "b=1", "*", "c=2"]}, {"f()": new})) == is_break


def test_info_keeps_its_keys():
    run = machine.python("-m", "volkit", "info", STORED / "volume.h5", "--json")
    keys = "file format dataset axes stored_shape stored_dtype dtype shape channels timepoints spacing unit"
    keys += " origin direction channel_names times time_unit levels alternatives guesses history"
    assert set(json.loads(run.stdout)) >= set(keys.split())


def test_the_api_pages_list_every_public_name():
    listed = re.findall(r"^   ([\w.~]+)$", (machine.ROOT / "docs" / "api.rst").read_text(), re.MULTILINE)
    public = [name.removeprefix("vk.") for name, _ in interface.public_objects()]
    public += [f"~{kind.__module__.removeprefix('volkit.')}.{kind.__name__}" for kind in interface.RETURNED]
    assert sorted(listed) == sorted(public)


def test_the_manual_names_every_command_flag_and_member():
    commands = (machine.ROOT / "docs" / "commands.md").read_text()
    manual = "".join(page.read_text() for page in (machine.ROOT / "docs").glob("*.md"))
    missing = []
    for name, words in interface.current().items():
        if name.startswith("volkit "):
            missing += [name] * (name not in commands)
            missing += [word for word in words if word[0] == "-" and word.rstrip("=") not in manual]
        elif name.startswith("members of "):
            arguments = interface.current().get(f"{name.split()[-1]}()", ())
            members = set(words[1:]) - {each.partition("=")[0] for each in arguments}
            missing += [f"{name}: {word}" for word in members if not re.search(f"[`.]{word}\\b", manual)]
    assert missing == []
