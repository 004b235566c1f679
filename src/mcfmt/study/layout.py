"""A study's optodes and excitation, as the check of its geometry takes them."""

import numpy as np

from mcfmt.analysis.checks.geometry import Layout
from mcfmt.scene.optodes import names_of
from mcfmt.scene.vectors import Floats
from mcfmt.study.plan import Plan


def lit_layout(plan: Plan) -> tuple[Layout, Floats | None]:
    """Of a measured scan. Its excitation counts here even if no fit uses it."""
    data = plan.scan("measurements", excitation=True)
    placed = [own for _, _, own in plan.first_anatomy.placed(plan.optodes)]
    names = [names_of(own) for own in placed]
    numbers = [{name: k for k, name in enumerate(own)} for own in names]
    pairs = [np.array([own[pair[role]] for pair in data.pairs]) for role, own in enumerate(numbers)]
    cameras, views = plan.study.measurements.cameras or [], []
    for number, camera in enumerate(cameras, 1):
        start = f"v{number}r" * (len(cameras) > 1)
        views.append((camera.view(), np.flatnonzero([name.startswith(start) for name in names[1]])))
    places = [np.array([optode.position for optode in own]) for own in placed]
    return Layout(names, places, pairs, views), data.excitation
