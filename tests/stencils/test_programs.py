"""However a step is cut into passes, it gives the result of NumPy that pads each stage."""

import numpy as np
import pytest

import volkit as vk
from volkit.stencils.execution import kernel_plans, planning
from volkit.stencils.schedules.pipelines import pipeline

SHAPE = 7, 13, 22


@pytest.fixture
def forced(monkeypatch):
    """Lets a test replace a choice of the planner's, of which no plan may be remembered."""

    def forget():
        for cached in (planning.single_program, pipeline.default_tuning, kernel_plans._default_tuning):
            cached.cache_clear()

    def force(module, name, replacement):
        monkeypatch.setattr(module, name, replacement)
        forget()

    yield force
    forget()


def assert_call_is_right(step, **options):
    stencil, arguments = step.stencil(), step.arguments.values()
    for result, expected in zip(stencil(*arguments, **step.options, **options), step.by_numpy(), strict=True):
        np.testing.assert_allclose(result, expected, atol=2e-5)
    return stencil.plan(*arguments, **step.options, **options)


def assert_steps_are_right(step, count=3, **options):
    simulation = vk.Simulation(step.stencil(), step.arguments, **step.options, **options)
    simulation.step(count)
    for name, expected in zip("uv", step.by_numpy(count), strict=True):
        np.testing.assert_allclose(simulation.gather(name), expected, atol=5e-5)
    return simulation
