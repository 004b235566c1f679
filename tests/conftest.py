import logging
import os
from pathlib import Path

import pytest

# Workers already fill the cores, and idle BLAS threads would spin against them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

try:
    from hypothesis import settings
except ImportError:  # a bare GPU box runs tests/physics alone
    pass
else:
    settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40)
    settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--device",
        action="append",
        help="Where tests/physics traces photons: cpu, scalar or cuda. By default, cpu.",
    )


def pytest_generate_tests(metafunc):
    if "device" in metafunc.fixturenames:
        metafunc.parametrize("device", metafunc.config.getoption("device") or ["cpu"])


@pytest.fixture(autouse=True)
def default_log_level():
    """A job or a command that ran in this process has left the library's level at INFO."""
    logging.getLogger("mcfmt").setLevel(logging.NOTSET)


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    """Anatomies are made afresh, and are not left in the user's cache."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def public_data():
    if not (folder := os.environ.get("MCFMT_DATA")):
        pytest.skip("needs public data: set MCFMT_DATA to the folder that holds mouse_head/")
    return Path(folder).resolve()


@pytest.fixture
def in_blocks(monkeypatch):
    """Makes the CPU take so many runs at once, as a GPU does. Returns the blocks' sizes."""
    from mcfmt.transport.backends.cpu import Cpu

    def start(size):
        sizes, run = [], Cpu.run

        def counted(self, block, tick):
            sizes.append(len(block))
            return run(self, block, tick)

        monkeypatch.setattr(Cpu, "block_size", lambda self, world: size)
        monkeypatch.setattr(Cpu, "run", counted)
        return sizes

    return start
