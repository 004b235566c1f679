"""Simulate the files of the starters `fibres`, `stage`, `lamp` and `luciferase`, or of those named.

    python config/simulate_starters.py [NAME…]

The animal is not quite as the studies state it: its optics are 10 to 20% off, its tumour is not
segmented, and the light has a background, leakage and counting noise.
"""

import sys
from dataclasses import replace
from pathlib import Path

import nibabel
import numpy as np
import tifffile

import mcfmt
from mcfmt.analysis.rehearsal import Instrument

HERE = Path(__file__).parent
GRID = mcfmt.Grid((36, 28, 48), 0.5, (-9, -7, -12))
X, Y, Z = GRID.centres()
INSIDE = np.broadcast_to((X / 9) ** 2 + (Y / 7) ** 2 < 1, GRID.shape)
LIVER = mcfmt.Sphere((-3, -1, 4), 4).contains(X, Y, Z)
SPINE = mcfmt.Cylinder((0, -4.5, -12), (0, -4.5, 12), 1.2).contains(X, Y, Z)
LABELS = np.uint8(INSIDE * np.select([SPINE, LIVER], [3, 2], 1))
TRUE_OPTICS = {1: (0.029, 0.72), 2: (0.06, 0.77), 3: (0.018, 1.7)}  # μa and μs′
MEDIA = {k: mcfmt.Medium.reduced(mua=a, musp=s, g=0.8, n=1.37) for k, (a, s) in TRUE_OPTICS.items()}
BODY = mcfmt.Volume(LABELS, MEDIA, voxel=GRID.voxel, origin=GRID.origin)

DYE = mcfmt.Dye(absorption=0.03, quantum_yield=0.1)
TUMOUR, PICOMOLES = mcfmt.Sphere((3.5, 2, -1), 1.8).contains(X, Y, Z), 5.0
SHALLOW = mcfmt.Sphere((2.7, 3.7, -1.3), 1.8).contains(X, Y, Z)  # the lamp's tumour
BACKGROUND = 0.005 * INSIDE  # µmol/L
CONCENTRATION = BACKGROUND + TUMOUR * PICOMOLES / (TUMOUR.sum() * GRID.voxel**3)
LEAKAGE, DARK, SEED = 1e-4, 200, 11
FLUX, EXPOSURE = 1e8, 60  # of the luciferase, in photons/s; in seconds


def write_segmentation(folder: Path) -> None:
    image = nibabel.Nifti1Image(LABELS, GRID.affine())
    image.header.set_xyzt_units("mm")
    nibabel.save(image, folder / "segmentation.nii.gz")


def write_fibres(folder: Path, random: np.random.Generator) -> None:
    lines = ["name,role,x (mm),y (mm),z (mm)"]
    for role, heights, first in (("source", (-4, 0, 4), 0), ("detector", (-6, -2, 2, 6), 0.5)):
        places = [(z, (first + k) * np.pi / 4) for z in heights for k in range(8)]
        for number, (z, angle) in enumerate(places, 1):
            x, y = np.round([9 * np.cos(angle), 7 * np.sin(angle)], 2) + 0.0
            lines.append(f"{role[0].upper()}{number},{role},{x:g},{y:g},{z}")
    (table := folder / "optodes.csv").write_text("\n".join(lines) + "\n")
    sources = mcfmt.read_optodes(table, mcfmt.Fibre, body=BODY, radius=0.2, na=0.22)
    detectors = mcfmt.read_optodes(table, mcfmt.Detector, body=BODY, radius=1)
    lit = mcfmt.monte_carlo(BODY, sources, detectors=detectors, photons=200_000, seed=SEED)
    jacobian = mcfmt.Jacobian(lit, mcfmt.monte_carlo(BODY, detectors, photons=100_000, seed=SEED))
    write_readings(folder, jacobian, lit, CONCENTRATION * DYE.yield_per_concentration, 1e10, random)


def write_readings(
    folder: Path,
    jacobian: mcfmt.Jacobian,
    lit: mcfmt.Greens,
    yields: np.ndarray,
    counts: float,
    random: np.random.Generator,
) -> None:
    """`counts` stand for all of a source's light."""
    instrument = Instrument(relative=0.02, counts=counts, leakage=LEAKAGE, gains=0.1)
    light = jacobian @ yields.ravel(), lit.collected.ravel()
    read = counts * instrument.measure(light, lit.collected.shape, random)
    rows = (
        f"{s},{d},{f:.0f},{e:.0f}\n" for (s, d), f, e in zip(jacobian.pairs, *read, strict=True)
    )
    (folder / "scan.csv").write_text("source,detector,fluorescence,excitation\n" + "".join(rows))


def write_frames(folder: Path, random: np.random.Generator) -> None:
    """The laser shines along −y and the camera looks along +y, until the body turns about z."""
    light = []
    for view, angle in enumerate(np.radians(np.arange(0, 360, 45))):
        right = np.array([np.cos(angle), -np.sin(angle), 0])
        looks = np.cross(right, (0, 0, -1))
        frames = mcfmt.predict(
            BODY,
            [mcfmt.Gaussian(20 * looks + (0, 0, z), -looks, waist=0.5) for z in (-3, 3)],
            [mcfmt.Camera((0, 0, 0), right=right, down=(0, 0, -1), pixel=0.5, distance=150)],
            frame=(52, 44),
            dye=DYE,
            concentration=CONCENTRATION,
            photons=2_000_000,
            seed=SEED + view,
        )
        light.append([frames.emission + LEAKAGE * frames.excitation, frames.excitation])
    emission, excitation = np.moveaxis(light, 1, 0).reshape(2, -1, 52, 44)
    # In the excitation's exposure; the emission's is 50 times it.
    counts = 30_000 / excitation.max()
    write_counts(folder, counts * (50 * emission), counts * excitation, random)


def write_lamp(folder: Path, random: np.random.Generator) -> None:
    """The lamp and the camera both look along −y."""
    frames = mcfmt.predict(
        BODY,
        [mcfmt.Pattern((0, 10, 0), (0, -1, 0), size=(22, 26), right=(1, 0, 0))],
        [mcfmt.Camera((0, 0, 0), right=(1, 0, 0), down=(0, 0, 1), pixel=0.5, distance=150)],
        frame=(60, 48),
        dye=DYE,
        concentration=BACKGROUND + SHALLOW * PICOMOLES / (SHALLOW.sum() * GRID.voxel**3),
        photons=3_000_000,
        seed=SEED,
    )
    emission, excitation = frames.emission + LEAKAGE * frames.excitation, frames.excitation
    write_counts(folder, 2e13 * emission[:, 0], 1e10 * excitation[:, 0], random)


def write_glow(folder: Path, random: np.random.Generator) -> None:
    """A frame for each band and angle. The organs have 1.4 times their presets' blood."""
    rights = [(np.cos(angle), -np.sin(angle), 0) for angle in np.radians([0, 90, 180, 270])]
    cameras = [
        mcfmt.Camera((0, 0, 0), right, (0, 0, -1), pixel=0.5, distance=150) for right in rights
    ]
    corners = 0.8 * np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
    points = [mcfmt.Isotropic(place) for place in np.add(corners, (3.5, 2, -1))]
    undyed = {"frame": (52, 44), "dye": DYE, "concentration": CONCENTRATION * 1e-9}
    for band, share in {600: 0.17, 620: 0.185, 660: 0.1}.items():
        light = []
        for wavelength in band - 5.8, band + 5.8:  # Gauss's two points, for a filter 20 nm wide
            usual = (mcfmt.Medium.preset(name, wavelength) for name in ("body", "liver", "bone"))
            media = {
                k: replace(x, mua=1.4 * x.mua, mus=1.1 * x.mus) for k, x in enumerate(usual, 1)
            }
            body = mcfmt.Volume(LABELS, media, voxel=GRID.voxel, origin=GRID.origin)
            seed = SEED + round(wavelength)
            frames = mcfmt.predict(body, points, cameras, photons=50_000, seed=seed, **undyed)
            light.append(frames.excitation.mean(axis=0))  # the points' own light
        pages = FLUX * EXPOSURE * share * np.mean(light, axis=0)
        write_pages(folder / f"glow_{band}.tif", pages, random)
    write_pages(folder / "dark.tif", 0 * pages, random)


def write_pages(path: Path, pages: np.ndarray, random: np.random.Generator) -> None:
    read = random.poisson(pages) + random.normal(DARK, 3, pages.shape)
    assert read.max() < 2**16 - 1
    tifffile.imwrite(path, np.uint16(read.round()), photometric="minisblack", compression="zlib")


def write_counts(
    folder: Path, emission: np.ndarray, excitation: np.ndarray, random: np.random.Generator
) -> None:
    dark = np.zeros((4, *emission.shape[1:]))
    for name, pages in {"emission": emission, "excitation": excitation, "dark": dark}.items():
        write_pages(folder / f"{name}.tif", pages, random)


if __name__ == "__main__":
    writers = {"fibres": write_fibres, "stage": write_frames, "lamp": write_lamp}
    writers["luciferase"] = write_glow
    for name in sys.argv[1:] or writers:
        write_segmentation(HERE / name)
        writers[name](HERE / name, np.random.default_rng(SEED))
