"""What holds for every method, driven by what each declares."""

import pickle

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from closs.core.catalogue import NORMAL_METHODS, POISSON_METHODS
from closs.core.covariates import Covariates
from closs.core.grouping import Grouping
from closs.core.layout import Layout
from closs.core.normal.method import NormalMethod
from closs.operations.methods import list_methods
from tests.catalogue import method_from_schema

METHODS = [*POISSON_METHODS.values(), *NORMAL_METHODS.values()]
UNITS = 8
counts = st.one_of(
    st.lists(cell, min_size=UNITS, max_size=UNITS)
    for cell in (
        st.integers(0, 12),
        st.sampled_from([0, 0, 0, 1]),
        st.sampled_from([0, 1, 40, 5000, 4 * 10**9]),
    )
)


def layout_for(method, uneven, order):
    sizes = np.array([1, 3, 0.2, 10, 1, 5, 0.5, 2.0])[order]
    trend = Covariates(("x",), np.array([[0.0, 1, 2, 3, 5, 8, 13, 21]]).T[order])
    return Layout(
        UNITS,
        exposure=sizes if uneven and "unequal-exposure" in method.uses else None,
        covariates=trend if "covariates" in method.uses else None,
        groups={"g": Grouping.of(np.array(list("aabbbccd"))[order].tolist())},
        standard_errors=sizes if uneven and issubclass(method, NormalMethod) else None,
    )


def reordered(method, order):
    """The method with any parameter that has an entry a unit put in a new order."""
    lists = {name: value for name, value in method if isinstance(value, list)}
    per_unit = {name: [v[i] for i in order] for name, v in lists.items() if len(v) == UNITS}
    return method.model_copy(update=per_unit)


@pytest.mark.parametrize("declared", METHODS, ids=lambda method: method.__name__)
@settings(derandomize=True, deadline=None, database=None, max_examples=12)
@given(
    data=st.data(),
    tables=st.lists(counts, min_size=2, max_size=3),
    uneven=st.booleans(),
    order=st.permutations(range(UNITS)),
)
def test_every_method(declared, data, tables, uneven, order):
    layout = layout_for(declared, uneven, np.arange(UNITS))
    method = data.draw(method_from_schema(declared, UNITS))
    assume(layout.even_exposure or not getattr(method, "needs_even_exposure", False))
    method = method.resolve(layout)
    assert pickle.loads(pickle.dumps(method)) == method.resolve(layout) == method

    block = np.array(tables, float, order=data.draw(st.sampled_from("CF")))
    block.flags.writeable = False
    estimates = method.estimate(block, layout)
    assert estimates.shape == block.shape
    assert np.isfinite(estimates).all()
    assert issubclass(declared, NormalMethod) or (estimates >= 0).all()

    close = {"rel": 1e-5, "abs": 1e-5}
    for table, together in zip(block, estimates, strict=True):
        assert method.estimate(table, layout) == pytest.approx(together, **close)
    shuffled = reordered(method, order).estimate(
        block[0, order], layout_for(declared, uneven, order)
    )
    assert shuffled == pytest.approx(estimates[0, order], **close)

    lower, upper = method.interval(block, layout, 0.9)
    assert np.isfinite([lower, upper]).all()
    assert (lower < upper).all()


def test_every_method_is_listed_with_a_summary_and_its_parameters():
    listed = list_methods().methods
    assert [entry.name for entry in listed] == [*POISSON_METHODS, *NORMAL_METHODS]
    for entry, method in zip(listed, METHODS, strict=True):
        assert entry.summary.endswith(".")
        assert entry.parameters["properties"].keys() == method.model_fields.keys()
