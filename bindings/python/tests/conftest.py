import os

import pytest
from hypothesis import HealthCheck, settings

import kits

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("TM_TEST_EXAMPLES", 60)),
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(
    scope="module",
    params=[*kits.HOST_KITS, *(pytest.param(name, marks=pytest.mark.gpu) for name in kits.GPU_KITS)],
)
def kit(request):
    return (kits.HOST_KITS | kits.GPU_KITS)[request.param]()


@pytest.fixture
def torch():
    return kits.torch_on_gpu()


@pytest.fixture
def cupy():
    return kits.cupy_on_gpu()


@pytest.fixture
def jax():
    return kits.jax_on_gpu()


def pytest_sessionfinish(session):
    """Tells Meson that a run in which every test was skipped is no success."""
    outcomes = session.config.pluginmanager.get_plugin("terminalreporter").stats
    if "MESON_TEST_ITERATION" in os.environ and session.exitstatus == 0 and "passed" not in outcomes:
        session.exitstatus = 77
