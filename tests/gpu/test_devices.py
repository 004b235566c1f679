import subprocess
import sys
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

from commands import mcfmt, tiny_study, write_study

from mcfmt.transport.backends.devices import lease

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def test_devices_are_listed_with_reasons():
    printed = mcfmt("devices", env=NO_GPU)
    assert "cpu: usable" in printed
    assert "cuda: not usable, because" in printed


def test_cuda_without_a_gpu_is_an_error_and_no_cpu_run(tmp_path):
    path = write_study(tmp_path / "tiny.yaml", tiny_study(device="cuda"))
    assert "device is cuda, but" in mcfmt("run", path, "--out", tmp_path, status=2, env=NO_GPU)
    path = write_study(path, tiny_study())
    assert "device is cuda, but" in mcfmt(
        "run", path, "--out", tmp_path, "--profile", "local-gpu", status=1, env=NO_GPU
    )
    assert not list(tmp_path.glob("results/*/*/*/greens/*.h5"))


def test_no_two_jobs_hold_one_device_and_all_are_used():
    devices, held, everyone = [uuid.uuid4().hex for _ in range(3)], set(), threading.Barrier(3)

    def job(_):
        with lease(devices) as index:
            assert index not in held
            held.add(index)
            everyone.wait(timeout=60)
            time.sleep(0.001)
            held.remove(index)
        return index

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(job, range(12))) == [0] * 4 + [1] * 4 + [2] * 4


def test_a_killed_job_gives_its_lease_back():
    device = uuid.uuid4().hex
    program = "from mcfmt.transport.backends.devices import lease\n"
    program += f"with lease([{device!r}]): print(flush=True); input()"
    with subprocess.Popen(
        [sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as job:
        job.stdout.readline()
        with lease([device, f"{device}b"]) as index:
            assert index == 1
        job.kill()
    with lease([device, f"{device}b"]) as index:
        assert index == 0
