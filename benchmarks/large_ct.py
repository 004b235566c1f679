"""The time and memory that a CT of 512³ voxels takes to read and segment, and how right that is.

The CT is the tests' made-up mouse, whole, with loose parts, on a curved bed that it touches.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import nibabel
import numpy as np
import pydicom

import mcfmt

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
import cts

SIDE, SPACING = 512, np.array([0.1, 0.1, 0.18])
LOW = np.array([-25.6, -25.6, -36])
READ = """
import json, re, sys, time, numpy, mcfmt
body = mcfmt.read_ct(sys.argv[1])
numpy.save(sys.argv[2], body.labels)
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(json.dumps([time.process_time(), int(peak) * 1024e-9, body.grid.origin]))
"""


def made_up() -> np.ndarray:
    """Return it as [x, y, z], padded around a circle. It is made in slabs, to spare memory."""
    values = np.empty((SIDE,) * 3, np.int16, order="F")
    keys = {"thickness": 1, "density": 120, "clutter": True, "noise": 100, "blur": 0}
    for start in range(0, SIDE, 16):
        low = LOW + SPACING * [0, 0, start]
        box = {"low": low, "high": low + SPACING * [SIDE, SIDE, 16], "spacing": SPACING}
        values[..., start : start + 16] = cts.scan("curved", seed=start, **box, **keys)[0].values
    values[np.hypot(*np.indices((SIDE, SIDE)) - 255.5) > 256] = -3024
    return values


def write(values: np.ndarray, path: Path) -> None:
    if path.suffix == ".nii":
        affine = nibabel.affines.from_matvec(np.diag(SPACING), LOW + SPACING / 2)
        image = nibabel.Nifti1Image(values * 2 if path.stem == "scaled" else values, affine)
        image.header.set_slope_inter(0.5 if path.stem == "scaled" else 1, 0)
        nibabel.save(image, path)
    else:
        path.mkdir()
        header = pydicom.Dataset()
        header.SOPClassUID, header.SeriesInstanceUID = pydicom.uid.CTImageStorage, "1.2.3"
        header.ImageOrientationPatient, header.PixelSpacing = [1, 0, 0, 0, 1, 0], [*SPACING[:2]]
        header.RescaleSlope, header.RescaleIntercept = 0.5, -1000
        for k, stored in enumerate(values.T):
            header.ImagePositionPatient = [*(LOW + SPACING * [0.5, 0.5, k + 0.5]).round(4)]
            header.set_pixel_data((stored + 1000) * 2, "MONOCHROME2", 16)
            header.save_as(path / f"{k}.dcm", enforce_file_format=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", default=["ct.nii", "scaled.nii", "dicom"])
    names, values = parser.parse_args().files, made_up()
    print("| File | CPU, s | Memory, GB | Dice of skin | of lung |\n|---|---|---|---|---|")
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            write(values, path := Path(folder, name))
            command = [sys.executable, "-c", READ, path, saved := Path(folder, "labels.npy")]
            output = subprocess.check_output(command, env=os.environ | {"XDG_CACHE_HOME": folder})
            labels = np.pad(np.load(saved), 12)
        seconds, memory, origin = json.loads(output)
        true = cts.truth_at(
            mcfmt.Grid(labels.shape, 0.5, np.subtract(origin, 6)).centres(), "curved"
        )
        skin, lung = cts.dice(labels > 0, true > 0), cts.dice(labels == 3, true == 3)
        print(f"| {name} | {seconds:.0f} | {memory:.1f} | {skin:.3f} | {lung:.3f} |", flush=True)


if __name__ == "__main__":
    main()
