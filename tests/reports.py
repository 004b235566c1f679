"""Results on disk as a study leaves them, with known values, for tests of the report alone."""

import numpy as np

import mcfmt
from mcfmt.analysis.groups import Design
from mcfmt.io.formats.volumes import write_nifti
from mcfmt.pipeline.cohort import tabulate_cohort
from mcfmt.report.page.methods import Account
from mcfmt.report.page.rendering import Subject, render
from mcfmt.report.viewer.scenery import scenery_of
from mcfmt.scene.anatomy import Anatomy, Tissue
from mcfmt.study.schema.amounts import Place
from mcfmt.tables.writing import write_table

HOSTILE = '</script><img src=x onerror="console.error(1)"><a href="#">{{7*7}}'
MEDIUM = mcfmt.Medium(mua=0.01, mus=5, g=0.8, n=1.37)
CORNER = (-4, 10, 20)


def subject(cases=(), **more):
    account = Account("All data are simulated.", True, ("It was made up.",))
    settings = {"name": "study", "seed": 1}
    return Subject(settings=settings, account=account, calibrated=True, cases=cases, **more)


def table(folder, name, rows):
    write_table(path := folder / f"tables/{name}.csv", list(rows[0]), rows)
    return path


def amount(case="main", region="tumour", value=0.02, **more):
    interval = {"amount": value, "low": value - 0.005, "high": value + 0.006}
    place = {"x_mm": 1.0, "y_mm": -2.0, "z_mm": 3.0, "least": 0.004, "verdict": "ok"}
    return {"case": case, "method": "mc", "region": region} | interval | place | more


def check(case, name, verdict="ok", detail="as it should be"):
    return {"case": case, "check": name, "verdict": verdict, "detail": detail}


def compared(folder, quantity="amount"):
    """Writes tables/groups.csv from tables/amounts.csv."""
    found = tabulate_cohort(folder / "tables/amounts.csv", Design(quantity=quantity))[0]
    write_table(path := folder / "tables/groups.csv", found.columns, found.rows)
    return path


def image(folder, case, values, sd, labels, regions):
    """The image has voxels of 1 mm, and the labels of half that. Gives its files and scenery."""
    grid, files = mcfmt.Grid(values.shape, 1, CORNER), {}
    for name, own in (("yield", values), ("yield_sd", sd)):
        files[path := folder / f"{case}/mc/{name}.nii.gz"] = case
        write_nifti(path, own, grid, "yield in 1/mm, simulated data")
    tissues = tuple(Tissue(name, MEDIUM, MEDIUM) for name in ("muscle", HOSTILE, "liver"))
    anatomy = Anatomy(np.uint8(labels), mcfmt.Grid(labels.shape, 0.5, CORNER), tissues, 1.0)
    places = {name: Place(sphere=sphere) for name, sphere in regions.items()}
    return files, scenery_of(case, anatomy, grid, places, None)


def cohort_page(folder):
    """The page, and each case's values. Each is brightest in a voxel of its own, and one failed.

    The last voxels along x hold some tissue, but not at their centres.
    """
    labels = np.pad(np.ones((21, 16, 12)), [(2, 1), (2, 2), (2, 2)])
    labels[12:, :, :] *= 2
    index, files, sceneries, images = np.indices((12, 10, 8)), {}, [], {}
    peaks = ("mirrored", 0, (1, 1, 1)), ("a", 0.004, (3, 6, 2)), ("b", 0.008, (8, 3, 5))
    for case, peak, voxel in peaks:
        squares = sum((own - k) ** 2 / (2 + k) for own, k in zip(index, voxel, strict=True))
        images[case] = values = peak * np.exp(-squares)
        regions = {HOSTILE: {"centre": np.add(CORNER, voxel).tolist(), "radius": 2}}
        own, scenery = image(folder, case, values, 0.1 * values + 1e-4, labels, regions)
        sceneries.append(scenery)
        files |= own | {table(folder, f"left_out_{case}", [{"source": f"of {case}"}]): case}
    optodes = [
        {"role": role, "name": name, "x_mm": x, "y_mm": 15, "z_mm": 24}
        for role, name, x in (("source", HOSTILE, -3), ("detector", "D17", 7))
    ]
    groups = {"mirrored": "treated", "a": "control", "b": "treated"}
    amounts = [
        amount(case, region, group=group, day="7", verdict="fail" if case == "mirrored" else "ok")
        for case, group in groups.items()
        for region in (HOSTILE, "liver")
    ]
    checks = [check(case, f"region {HOSTILE}", "warn", HOSTILE) for case in images]
    checks.append(check("mirrored", "geometry", "fail", "correct the detectors' positions"))
    shared = [
        table(folder, "optodes", optodes),
        table(folder, "fitted_optics", [dict.fromkeys("abcdefghijklmnop", -1.23456e-5)]),
        table(folder, "amounts", amounts),
        table(folder, "checks", checks),
        compared(folder),
    ]
    about = subject(list(images), failed={"c": HOSTILE}, warnings=[HOSTILE])
    return render(about, files | dict.fromkeys(shared), [], sceneries), images
