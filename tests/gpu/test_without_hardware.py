"""What can be shown of the CUDA back end without a GPU, and that each check can fail."""

import json
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
needs_extra = pytest.mark.skipif(
    not find_spec("numba_cuda"), reason="needs the cuda extra: make setup-all"
)


def python(*arguments, source=ROOT / "src", **env):
    env = {**os.environ, "PYTHONPATH": str(source), **env}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=env, cwd=ROOT, capture_output=True, text=True, check=False)


def broken(tmp_path, *changes):
    """A copy of the source with (file, old, new) edits."""
    shutil.copytree(ROOT / "src", tmp_path / "src")  # with Numba's cache, which must not hide them
    for file, old, new in changes:
        path = tmp_path / "src/mcfmt/transport" / file
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
    return tmp_path / "src"


def compiled(*kernels, **options):
    done = python(HERE / "compile_kernel.py", *kernels, **options)
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads(done.stdout)


@needs_extra
@pytest.mark.slow
def test_the_kernel_compiles_with_no_spills_and_no_stray_float64():
    for found in compiled("8study", "9plain", "9study", "9steady").values():
        assert found["float64"] == found["memory"] == []
        assert found["registers"] <= 96  # as the launch caps them, for five blocks at once


@needs_extra
@pytest.mark.long
def test_the_modulated_kernel_compiles_likewise():
    found = compiled("9modulated")["9modulated"]
    assert found["float64"] == found["memory"] == []
    assert found["registers"] <= 128  # four blocks at once


@needs_extra
@pytest.mark.long
def test_the_compile_check_sees_float64_and_state_that_leaves_the_registers(tmp_path):
    source = broken(
        tmp_path,
        ("kernel/scattering.py", "t + HALF * g", "t + 0.5 * g"),
        ("backends/cuda.py", "array(1, PHOTON)[0]", "array(2, PHOTON)[quorum.serve % 2]"),
    )
    found = compiled("9study", source=source)["9study"]
    assert found["float64"]
    assert found["memory"]


@needs_extra
@pytest.mark.slow
def test_the_simulator_runs_the_launch_code():
    done = python(HERE / "simulate_launch.py", NUMBA_ENABLE_CUDASIM="1")
    assert done.returncode == 0, done.stderr[-3000:]
    assert "GB to spare; use a smaller region" in done.stdout


@needs_extra
@pytest.mark.long
def test_the_simulator_check_sees_a_launch_that_repeats_photons(tmp_path):
    source = broken(
        tmp_path,
        (
            "backends/cuda.py",
            "start = stop\n",
            "start = stop // 2 if 0 == start < stop - 1 < tickets - 1 else stop\n",
        ),
    )
    done = python(HERE / "simulate_launch.py", source=source, NUMBA_ENABLE_CUDASIM="1")
    assert done.returncode != 0
    assert "AssertionError" in done.stderr or "the energy sums to" in done.stderr


@pytest.mark.long
def test_the_physics_suite_sees_a_broken_thread_body(tmp_path):
    source = broken(
        tmp_path,
        (
            "kernel/thread.py",
            "    turn(photon)\n",
            "    turn(photon)\n            photon.flight *= np.float32(1.1)\n",
        ),
    )
    test = "tests/physics/test_published.py::test_van_de_hulst_thin_slab"
    done = python(
        "-m",
        "pytest",
        test,
        "--device=scalar",
        "-o",
        f"pythonpath={source} tests",
        "-p",
        "no:cacheprovider",
        source=source,
    )
    assert "2 failed" in done.stdout
    assert "against" in done.stdout


def on_a_bare_box(source=ROOT / "src"):
    # Every test is imported; those that run trace photons, and store and load the result.
    tests = ["tests/physics", "tests/gpu", "-k", "hulst or unchanged", "--device=cpu"]
    options = ["-o", f"pythonpath={source} tests", "-p", "no:cacheprovider"]
    done = python(
        HERE / "bare_box.py", *tests, *options, source=source, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1"
    )
    return done.returncode, done.stdout + done.stderr


def test_transport_needs_only_what_a_bare_gpu_box_has():
    status, printed = on_a_bare_box()
    assert status == 0, printed
    assert "3 passed" in printed


@pytest.mark.slow
def test_the_bare_box_lacks_other_libraries(tmp_path):
    source = broken(tmp_path, ("stacking.py", "import numpy", "import threadpoolctl, numpy"))
    status, printed = on_a_bare_box(source)
    assert status != 0
    assert "import of threadpoolctl halted" in printed
