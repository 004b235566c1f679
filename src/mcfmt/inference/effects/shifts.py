"""Each optode's place along the surface."""

from dataclasses import replace

import numpy as np

from mcfmt.inference import priors
from mcfmt.inference.effects import Effect
from mcfmt.inference.linear import Fit, Term
from mcfmt.inference.scan import Scan
from mcfmt.inference.state import ExcitationStep, OpticalFit, State


class Shifts(Effect):
    name = "optode shifts"
    in_excitation = "Σ slopes · shift of the row's optodes, shift ~ N(0, ≥ uncertain.optodes²)"
    in_data = "signal · Σ slopes · error of each shift"

    @staticmethod
    def applies(scan: Scan) -> bool:
        return bool(scan.uncertain.optodes)

    def __init__(self, scan: Scan) -> None:
        super().__init__(scan)
        self._roles = {f"{role.name} shifts": role for role in scan.roles}

    def add_to_excitation(self, step: ExcitationStep) -> None:
        sd, pairs = self.scan.uncertain.optodes, self.scan.physics.pairs
        each = step.plain.excitation(pairs).shifts, step.fields.perturbation.shifts
        for (name, role), slopes, shifts in zip(self._roles.items(), *each, strict=True):
            modelled = np.sum(slopes.T * shifts[role.of_row], axis=1)
            step.add(name, Term(role.columns(slopes), sd, least=sd), modelled)

    def after_excitation(self, optical: OpticalFit, fit: Fit) -> OpticalFit:
        bound, shifts, errors = priors.FARTHEST * self.scan.uncertain.optodes, [], []
        for name, role in self._roles.items():
            shifts.append(fit.coefficients[name].reshape(2, -1).T[role.groups].clip(-bound, bound))
            errors.append(fit.errors(name).reshape(2, -1).T[role.groups])
        return replace(optical.perturbed(shifts=shifts), shift_errors=errors)

    def terms(self, state: State) -> dict[str, Term]:
        each = zip(
            self._roles.items(), state.slopes().shifts, state.optical.shift_errors, strict=True
        )
        return {
            name: Term(role.columns(slopes * errors[role.of_row].T * state.signal), 1.0)
            for (name, role), slopes, errors in each
        }
