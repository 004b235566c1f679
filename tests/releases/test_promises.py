"""Programs written against a release keep working, its files open whole, and its numbers stand."""

import json
import shutil
from functools import cache
from pathlib import Path

import h5py
import numpy as np
import pytest
from commands import dataset, table
from commands import mcfmt as command
from releases import promises

import mcfmt
from mcfmt.io.store import forward, inverse, kinds, runs
from mcfmt.io.store.hdf5 import KINDS

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/promises.json"))
FIRST, LAST = (Path(__file__).with_name(commit) for commit in ("589770c", "a376716"))
STORED = [path for release in RELEASES for path in sorted(release.rglob("*.h5"))]
# Another processor may round a few photons onto other paths. Other random numbers would give 1.4.
ROUNDING_IN_STANDARD_ERRORS = 0.1
# CHANGELOG.md has the upgrade step for each of these.
NEW_DEFAULTS = {"born", "nonnegative", "depth_weighting", "lambda"}
NEW_DEFAULTS |= {"optics", "optodes", "background", "leakage"}

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def promised(release, part):
    return json.loads((release / "promises.json").read_text())[part]


def assert_accepts_the_same_calls(name, old, new):
    now = {
        parameter: (place, kind, default) for place, (parameter, kind, default) in enumerate(new)
    }
    for place, (parameter, kind, default) in enumerate(old):
        assert parameter in now, (name, parameter)
        assert kind in ("KEYWORD_ONLY", "VAR_KEYWORD") or now[parameter][:2] == (place, kind), (
            name,
            parameter,
        )
        if parameter == "born" or name == "Uncertain":
            default = None
        assert default is None or now[parameter][2] == default, (name, parameter)
    required = {each for each, kind, default in new if default is None and "VAR" not in kind}
    assert required <= {parameter for parameter, *_ in old}, name


@each_release
def test_the_library_accepts_the_same_calls(release):
    now = promises.library()
    for name, parameters in promised(release, "library").items():
        assert name in now
        if parameters is not None:
            assert_accepts_the_same_calls(name, parameters, now[name])


@each_release
def test_commands_keep_their_flags_and_rules_their_names(release):
    old, now = promised(release, "commands"), promises.commands()
    assert {flag: now.get(flag) for flag in old} == old
    known = {flag.split()[0] for flag in old}
    assert all(now[f][1] != "required" for f in now.keys() - old if f.split()[0] in known)
    assert set(promised(release, "rules")) <= set(promises.rules())


@each_release
def test_study_keys_keep_their_defaults_and_choices(release):
    old, now = promised(release, "study_keys"), promises.study_keys()
    for key, (default, choices) in old.items():
        *_, section, name = key.split(".")
        changed = section in ("reconstruction", "uncertain") and name in NEW_DEFAULTS
        changed |= key == "tomography.photons"
        assert changed or default in ("required", now[key][0]), key
        assert set(choices) <= set(now[key][1]), key
    known = {key.rpartition(".")[0] for key in old}
    assert all(now[k][0] != "required" for k in now.keys() - old if k.rpartition(".")[0] in known)


def contents(path):
    with h5py.File(path) as file:
        items = {"": file}
        file.visititems(items.__setitem__)
        found = {name: item[()] for name, item in items.items() if isinstance(item, h5py.Dataset)}
        return found | {f"{n}@{k}": v for n, item in items.items() for k, v in item.attrs.items()}


RECORD = ("stage", "stage_version", "digest", "seconds", "warnings")


def rewrite(path, copy):
    found = contents(path)
    record = {key: found[f"@{key}"] for key in RECORD if f"@{key}" in found}
    match found["@format"].removeprefix("mcfmt/"):
        case "anatomy":
            forward.write_anatomy(copy, forward.read_anatomy(path), **record)
        case "jacobian":
            factors = forward.read_factors(path, stderr=True, noise=True)
            forward.write_factors(copy, factors, **record)
        case "errors":
            inverse.write_errors(copy, inverse.read_errors(path), **record)
        case "lcurve":
            inverse.write_lcurve(copy, inverse.read_lcurve(path), **record)
        case "simulation" if "greens" in path.parts:
            result, facts = runs.read_simulation(path)
            job = ("optode", "task", "anatomy", "finished", "threads", "strategy", "worker")
            adjoint = path.name.startswith("detector")
            record |= {key: facts[key] for key in job if key in facts}
            runs.write_simulation(copy, result, adjoint=adjoint, **record)
        case _:
            kinds.write(copy, mcfmt.load(path), **record)


@pytest.mark.parametrize("path", STORED, ids=lambda path: "/".join(path.parts[-3:]))
def test_a_stored_file_opens_whole(path, tmp_path):
    """What is read of it is enough to write all of it again."""
    rewrite(path, tmp_path / "copy.h5")
    old, new = contents(path), contents(tmp_path / "copy.h5")
    for name in old.keys() - {"@mcfmt_version", "@format_version"}:
        np.testing.assert_equal(new[name], old[name], err_msg=name)


@each_release
def test_a_file_of_every_format_is_stored(release):
    formats = {contents(path)["@format"] for path in release.rglob("*.h5")}
    assert len(formats) == (7 if release == FIRST else len(set(KINDS) - {"posterior", "optics"}))


def assert_same_photons(new, old, stderr):
    assert np.linalg.norm(new - old) <= ROUNDING_IN_STANDARD_ERRORS * np.linalg.norm(stderr)


# 589770c reflected light about the faces of voxels, which was wrong for its curved inclusion.
STEPPED = {"surface": "voxels"}


@cache
def stored_runs(release):
    return {path.stem: mcfmt.load(path) for path in release.glob("forward/*.h5")}


@each_release
def test_seeded_runs_give_the_same_numbers(release):
    new = promises.forward_runs(**STEPPED if release == FIRST else {})
    old = dict(stored_runs(release))
    assert len(np.setxor1d(new["seeds"].numbers, old.pop("seeds").numbers)) <= 2
    for name, run in old.items():
        for quantity in ("fluence", "detected", "sensed"):
            values = (getattr(each, quantity) for each in (new[name], run))
            assert_same_photons(*values, getattr(run, f"{quantity}_stderr"))
        assert_same_photons(
            new[name].energy.absorbed, run.energy.absorbed, run.energy_stderr.absorbed
        )


def test_the_last_releases_runs_can_be_topped_up():
    topped, fresh = promises.forward_runs(3000, stored_runs(LAST)), promises.forward_runs(3000)
    for name in ("pencil", "disk", "gaussian", "isotropic", "replay"):
        assert_same_photons(topped[name].fluence, fresh[name].fluence, fresh[name].fluence_stderr)


def test_the_first_releases_runs_are_refused_as_a_start_and_say_why():
    with pytest.raises(mcfmt.InputError, match="start afresh"):
        promises.forward_runs(3000, stored_runs(FIRST), **STEPPED)


@each_release
def test_stored_data_give_the_stored_image(release):
    folder = release / "results/study/main/mc"
    if release == FIRST:
        factors, data = (
            mcfmt.load(folder / "jacobian.h5"),
            mcfmt.load(folder / "../measurements.h5"),
        )
        data = data._with(sigma=0.05 * np.abs(data.values))
    else:
        factors, data = mcfmt.load(folder / "fitted.h5"), mcfmt.load(folder / "cleaned.h5")
    found = mcfmt.reconstruct(mcfmt.Jacobian(*factors), data, lam=1e-3, depth_weighting=0.5).image
    image = dataset(folder / "reconstruction.h5", "yield")
    # The study's solver started from its L-curve's subspace, and so stopped elsewhere.
    np.testing.assert_allclose(found, image, atol=1e-4 * image.max())


@each_release
def test_stored_results_open_in_a_notebook(release):
    results = mcfmt.Results(release / "results/study")
    assert results.tables["targets"].target[0] == "bead"
    assert results.image(method="mc").values.max() > 0


def test_after_an_upgrade_a_study_keeps_its_photons_and_nothing_else(tmp_path):
    old, new = LAST / "results/study", tmp_path / "results/study"
    shutil.copytree(old, new)
    command("run", LAST / "study.yaml", "--out", tmp_path, "results/study/tables/amounts.csv")
    for path in old.glob("main/*/greens/*.h5"):
        assert (new / path.relative_to(old)).read_bytes() == path.read_bytes()
    for name in ("measurements.h5", "mc/jacobian.h5", "mc/cleaned.h5"):
        assert contents(new / "main" / name)["@mcfmt_version"] == mcfmt.__version__
    for name in ("excitation/values", "emission/values"):
        before, after = (dataset(folder / "main/mc/jacobian.h5", name) for folder in (old, new))
        np.testing.assert_allclose(after, before, rtol=1e-5)
    (before,), (after,) = (table(folder / "tables/amounts.csv") for folder in (old, new))
    assert before.keys() <= after.keys()
    assert float(before["low"]) < float(after["amount"]) < float(before["high"])
