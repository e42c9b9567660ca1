import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from closs.core.catalogue import POISSON_METHODS
from closs.core.covariates import Covariates
from closs.core.grouping import Grouping
from closs.core.layout import Layout
from closs.core.unbiased_risk import unbiased_excess
from closs.operations.risk import risk
from tests.catalogue import method_from_schema
from tests.enumeration import enumerated_risk, lattice
from tests.operations import call

RULES = [name for name, method in POISSON_METHODS.items() if "unbiased-risk" in method.gives]


@pytest.mark.parametrize("name", RULES)
@settings(derandomize=True, deadline=None, database=None, max_examples=40)
@given(data=st.data(), counts=st.lists(st.integers(0, 6), min_size=8, max_size=8))
def test_one_pass_equals_a_refit_for_each_unit(name, data, counts):
    trend = Covariates(("x",), np.array([[0.0, 1, 2, 3, 5, 8, 13, 21]]).T)
    layout = Layout(8, None, trend, {"g": Grouping.of("aabbbccd")})
    rule = data.draw(method_from_schema(POISSON_METHODS[name], 8)).resolve(layout)
    y = np.array(counts, float)

    def own_shifts(step):
        tables = np.maximum(y + step * np.eye(8), 0)
        return np.diag(rule.estimate(tables, layout) - tables)

    now, less, more = own_shifts(0), own_shifts(-1), own_shifts(1)
    excess = unbiased_excess(rule, y, layout, 0)
    assert excess["squared"] == pytest.approx((now**2 + 2 * y * (now - less)).sum(), abs=1e-8)
    if "weighted" in excess:
        assert not now[y == 0].any()
        wanted = (more**2 / (y + 1) + 2 * (more - now)).sum()
        assert excess["weighted"] == pytest.approx(wanted, abs=1e-8)


@pytest.mark.parametrize(
    ("parameters", "losses"),
    [
        ({"name": "c-loss", "c": 2}, {"squared", "weighted", "total", "c_loss", "rate_c_loss"}),
        ({"name": "peng"}, {"squared", "weighted"}),
        ({"name": "toward-mean"}, {"squared"}),
    ],
)
def test_its_average_is_the_true_excess(parameters, losses):
    means, layout = np.array([0.1, 0.6, 1.2]), Layout(3)
    rule = POISSON_METHODS[parameters["name"]].model_validate(parameters)
    tables, chances = lattice(means, tail=1e-9)
    estimates = [unbiased_excess(rule, table, layout, 2) for table in tables]
    truth = enumerated_risk(lambda y: rule.estimate(y, layout), means, c=2)
    raw = enumerated_risk(lambda y: y, means, c=2)
    assert set(estimates[0]) == losses
    for loss in losses:
        average = chances @ [estimate[loss] for estimate in estimates]
        assert average == pytest.approx(truth[loss] - raw[loss], abs=1e-6)


def test_a_loss_with_no_unbiased_estimate_is_null():
    reply = call(risk, counts=[0, 2, 7], method="toward-mean")
    assert reply["basis"] == "unbiased-estimate"
    assert [loss for loss, value in reply["risk"].items() if value is not None] == ["squared"]
    reply = call(risk, counts=[0, 2, 7], exposure=[1, 2, 3])
    assert [loss for loss, value in reply["risk"].items() if value is None] == ["rate_c_loss"]


def test_the_lower_median_saves_where_a_rounded_one_would_not():
    reply = call(risk, counts=[6] * 4 + [8] * 4, method="ghosh-median")
    assert reply["risk"]["squared"] - reply["raw_risk"]["squared"] == pytest.approx(-29.3, abs=0.05)
