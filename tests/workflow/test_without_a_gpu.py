"""What the commands say on a machine without a GPU."""

from commands import mcfmt, tiny_study, write_study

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
