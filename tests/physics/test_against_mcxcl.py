"""Six scenes beside another code. mcxcl_scenes.json holds [mean, standard error] over `runs` runs
of pmcxcl 0.7.5: 1 mm voxels, cut at 5 ns, no roulette, per unit of energy that enters."""

import json
from pathlib import Path

import numpy as np
import pytest
from statistics_helpers import assert_agree, mean_and_se

from mcfmt import Gates, Medium, Pencil, Volume

SCENES = json.loads(Path(__file__).with_name("mcxcl_scenes.json").read_text())
RUNS, PHOTONS = 16, 20_000
_BRANCHES = 4  # with windows, a history costs about this many plain ones


@pytest.mark.parametrize("name", SCENES)
def test_scene(simulate, options, name):
    scene = SCENES[name]
    photons = PHOTONS // _BRANCHES if options["variance_reduction"] else PHOTONS
    labels = np.ones(scene["shape"], np.uint8)
    for label, *ranges in scene["boxes"]:
        labels[tuple(slice(*bounds) for bounds in ranges)] = label
    media = {label: Medium(**row) for label, row in enumerate(scene["media"], 1)}
    volume = Volume(labels, media, voxel=1)
    beam = Pencil(scene["position"], scene["direction"], embedded=True)
    across = tuple(axis for axis in range(3) if not scene["direction"][axis])

    samples = {key: [] for key in ("absorbed", "absorbed_by_label", "fluence", "planes")}
    for seed in range(RUNS):
        result = simulate(
            volume, beam, photons=photons, seed=seed, gates=Gates(5), fresnel=scene["fresnel"]
        )
        fluence = result.fluence.astype(float)
        samples["absorbed"].append(result.energy.absorbed)
        samples["absorbed_by_label"].append(
            [medium.mua * fluence[labels == label].sum() for label, medium in media.items()]
        )
        samples["fluence"].append(fluence[tuple(np.transpose(scene["voxels"]))])
        samples["planes"].append(fluence.sum(axis=across))

    def agree(values, mean, se, precision):
        dof = {"our_dof": RUNS - 1, "their_dof": scene["runs"] - 1}
        assert_agree(*mean_and_se(values), mean, se, precision=precision, **dof)

    for key, precision in (("absorbed", 0.045), ("absorbed_by_label", 0.055), ("planes", 0.6)):
        agree(samples[key], *np.transpose(scene[key]), precision)
    # A deep voxel is too noisy to tell anything alone. The reference's errors say which are.
    mean, se = np.transpose(scene["fluence"])
    ratios, errors = samples["fluence"] / mean, se / mean
    bright, usable = errors < 0.01, errors < 0.05
    agree(ratios[:, bright], 1, errors[bright], 0.35)
    agree(ratios[:, usable].mean(axis=1), 1, np.linalg.norm(errors[usable]) / usable.sum(), 0.13)
