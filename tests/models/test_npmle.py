"""The NPMLE, against the condition that characterises it and against EM."""

import numpy as np
import pytest
from scipy import stats

from closs.operations.estimate import estimate
from tests.operations import call


def fitted(units, seed):
    generator = np.random.default_rng(seed)
    exposure = generator.lognormal(1, 0.7, units)
    counts = generator.poisson(exposure * generator.choice([1, 4], units, p=[0.7, 0.3]))
    reply = call(estimate, counts=counts, exposure=exposure, method="npmle")

    def likelihood(rates):
        return stats.poisson.pmf(counts, np.outer(rates, exposure))

    return reply, likelihood, np.array(reply["fit"]["atoms"]), np.array(reply["fit"]["weights"])


@pytest.mark.parametrize("units", [10, 200, 8000])
def test_no_further_atom_would_raise_the_likelihood(units):
    reply, likelihood, atoms, weights = fitted(units, seed=units)
    marginal = weights @ likelihood(atoms)
    assert weights.sum() == pytest.approx(1)
    assert (likelihood(np.linspace(0, 8, 120)) / marginal).mean(axis=1).max() < 1.01
    assert reply["estimates"] == pytest.approx((weights * atoms) @ likelihood(atoms) / marginal)
    assert reply["interval"]["kind"] == "exact"
    assert [note["code"] for note in reply["notes"]] == ["prior-collapsed"]


def test_it_is_as_likely_as_a_long_run_of_em():
    _, likelihood, atoms, weights = fitted(150, seed=1)
    on_grid, by_em = likelihood(np.linspace(0.01, 8, 200)), np.full(200, 1 / 200)
    for _ in range(3000):
        by_em *= on_grid @ (1 / (by_em @ on_grid)) / 150
    ours = np.log(weights @ likelihood(atoms)).sum()
    assert ours == pytest.approx(np.log(by_em @ on_grid).sum(), abs=0.02)


def test_huge_counts_are_not_moved_to_the_grid():
    counts = np.random.default_rng(2).integers(10**8, 4 * 10**9, 600)
    reply = call(estimate, counts=counts, method="npmle")
    assert (np.abs(reply["estimates"] - counts) < 3 * np.sqrt(counts)).all()


def test_one_atom_at_the_overall_rate_flags_nobody():
    reply = call(estimate, counts=[5, 5, 6, 5, 4, 5], method="npmle", threshold="overall")
    assert reply["exceedance"]["probability"] == pytest.approx([0.5] * 6, abs=0.01)
    assert not any(reply["exceedance"]["flagged"])
