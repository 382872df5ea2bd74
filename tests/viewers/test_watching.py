"""Tests `volkit simulate --view`, with a session whose frontend comes late."""

import threading
from types import SimpleNamespace

import numpy as np
import pytest

import volkit as vk
from tests import machine
from tests.viewers.fake_frontend import SIZES, FakeFrontend
from tests.viewers.screens import until
from volkit.cli.main import main
from volkit.models.showcases import SHOWCASES
from volkit.viewers.document import run_control
from volkit.viewers.document.run_control import RunControl
from volkit.viewers.frontends import selection


@pytest.fixture
def simulate(monkeypatch, tmp_path):
    """Returns a function that starts the command on a thread, and returns its session."""
    monkeypatch.chdir(tmp_path)
    sessions, threads = [], []

    def open_frontend(name, session, size, port):
        sessions.append(session)
        return SimpleNamespace(close=lambda: None)

    def run(options):
        with pytest.raises(SystemExit, match="0"):
            main(["simulate", "--view", "--edge", "12", *options.split()])

    def simulate(options):
        threads.append(threading.Thread(target=run, args=(options,), daemon=True))
        threads[0].start()
        until(lambda: sessions and sessions[0].state.run)
        return sessions[0]

    monkeypatch.setattr(selection, "open_frontend", open_frontend)
    yield simulate
    sessions[0].close()
    threads[0].join(machine.TIMEOUT_SECONDS)
    assert not threads[0].is_alive()


def shows(frontend, model, field):
    wanted = vk.render(
        vk.Volume(model[field], model.spacing), frontend.session.reproducible_scene, SIZES["view"]
    )
    return until(lambda: np.abs(frontend.picture().astype(int) - wanted).max() <= 1)


def test_a_run_waits_for_its_viewer_and_is_stepped_restarted_and_ended(simulate):
    session, model = simulate("diffusion --steps 6"), SHOWCASES["diffusion"](12).model
    assert not session.closed.wait(0.5)
    assert session.state.run.status == "step 0 of 6 · time 0"
    session.state.run.press(" ")
    frontend = FakeFrontend.joining(session)
    frontend.click("Step", "Step")
    model.step(2)
    until(lambda: f"step 2 of 6 · time {model.time:.6g} · paused" in frontend.caption())
    assert shows(frontend, model, "u")

    frontend.click("Restart")
    until(lambda: "step 0 of 6 · time 0 · paused" in frontend.caption())
    assert shows(frontend, SHOWCASES["diffusion"](12).model, "u")
    frontend.choose("pace", "full")
    frontend.keys(" ")
    model.step(4)
    until(lambda: "ended" in frontend.caption())
    assert shows(frontend, model, "u")


@pytest.mark.parametrize(("model", "field"), [("diffusion", None), ("lattice-boltzmann", "velocity")])
def test_a_run_that_is_kept_needs_no_viewer_and_is_written_once(simulate, model, field):
    session = simulate(f"{model} --steps 20 --every 8 -o run.h5")
    until(lambda: session.state.run.has_ended)
    frontend, expected = FakeFrontend.joining(session), SHOWCASES[model](12)
    frontend.choose("pace", "full")
    frontend.click("Restart")
    until(lambda: session.state.run.has_ended)
    expected.model.step(20)
    series, last = vk.open("run.h5", field), expected.model.gather(expected.field)
    np.testing.assert_allclose(series.times, np.multiply([8, 16, 20], getattr(expected.model, "dt", 1)))
    found = np.squeeze([series.read(2, c) for c in range(series.channels)])
    np.testing.assert_allclose(found, last, atol=1e-4 * abs(last).max())
    assert series.channel_names == (("z", "y", "x") if field else None)


def test_a_run_of_the_usual_length_takes_twenty_seconds(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(run_control, "time", SimpleNamespace(monotonic=lambda: clock.now))
    control, step = RunControl(3000, 3000, waits=True), 0
    control.see(True)
    while not control.has_ended:
        control.reach(step := step + control.next_steps(0), None)
        clock.now += 0.001
    assert clock.now == pytest.approx(20, rel=0.03)
