"""Whether fits say that they converged, and when they did not."""

import numpy as np
import pytest
import slab
from scipy.signal import lfilter

import mcfmt
from mcfmt.analysis.checks.fits import check_convergence
from mcfmt.inference import excitation
from mcfmt.inference.diagnostics import effective_size, r_hat
from mcfmt.inference.dye import sampler


@pytest.mark.parametrize("memory", [0, 0.5, 0.9])
def test_an_autoregressive_chain_has_its_known_effective_size(memory):
    chains = lfilter([1], [1, -memory], np.random.default_rng(0).normal(size=(4, 20_000)))
    expected = chains.size * (1 - memory) / (1 + memory)
    assert effective_size(np.exp(chains)) == pytest.approx(expected, rel=0.15)
    assert r_hat(chains) < 1.01


def test_r_hat_sees_a_chain_that_lies_apart_spreads_wider_or_drifts():
    chains, first = np.random.default_rng(0).normal(size=(4, 500)), np.eye(4)[:, :1]
    for faulty in chains + 2 * first, chains * (1 + 3 * first), chains + np.linspace(0, 3, 500):
        assert r_hat(faulty) > 1.1


def test_a_sound_scan_converges():
    posterior = slab.usual()[1].posterior
    fits = [record.fit for record in posterior.convergence]
    assert fits == ["excitation", "sampler of tumour", "sampler of empty"]
    assert posterior.converged
    assert all(0 < record.error < 0.02 for record in posterior.convergence[1:])
    assert check_convergence(posterior.convergence).verdict == "ok"


def warning_of(data):
    posterior = mcfmt.quantify(*slab.greens(), data, slab.REGIONS, **slab.RIG).posterior
    assert not posterior.converged
    _, verdict, detail = check_convergence(posterior.convergence)
    assert verdict == "warn"
    return detail


def test_a_loop_that_is_cut_short_warns(monkeypatch):
    monkeypatch.setattr(excitation, "_MOST_STEPS", 1)
    data = slab.scan(0.005 * slab.BEAD + 3e-5, more_mua=(0.05, 0.025))
    assert "the fit of the excitation reached its last step" in warning_of(data)


def test_a_sampler_whose_shapes_never_move_warns(monkeypatch):
    data = slab.usual()[0]._with(excitation=None)
    monkeypatch.setattr(sampler, "_MOVES", 0)
    assert "disagree (R̂" in warning_of(data)
