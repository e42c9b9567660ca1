"""Compare methods by simulation: plan the chunks, run each anywhere, and finish from their sum."""

import secrets
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from closs.core.arrays import Floats
from closs.core.errors import InputError
from closs.core.layout import Layout
from closs.core.losses import Loss, saving_percent
from closs.core.method import Method
from closs.core.normal.james_stein import RawValues
from closs.core.normal.method import standard_errors
from closs.core.notes import Note
from closs.core.rules.c_loss import Raw
from closs.core.simulation.experiment import Experiment, Figures, generator_for
from closs.core.simulation.scenarios import Scenario
from closs.core.simulation.worlds import SMALLEST_MEAN, NormalWorld, PoissonWorld
from closs.operations.design import check_units, stand_in
from closs.operations.limits import DEFAULT_LIMITS, Limits
from closs.operations.methods import method_notes, require
from closs.operations.request import parse
from closs.operations.simulation_models import (
    Figure,
    MethodResult,
    NormalSimulateRequest,
    SimulateReply,
    SimulateRequest,
)

# Raise this whenever a chunk of some plan would give other sums, so that no job mixes the two.
VERSION = 1

Family = Literal["poisson", "normal"]

_MEANS_STREAM, _CHUNK_STREAM = 0, 1
# A plan was checked where it was made, and a worker's own limits have no say in it.
_NO_LIMITS = Limits.model_construct(None, **dict.fromkeys(Limits.model_fields, sys.maxsize))


@dataclass(frozen=True)
class Plan:
    """All that fixes a simulation's numbers, as plain data."""

    family: Family
    body: str
    seed: int
    chunk_replicates: int
    chunks: int
    seconds: float


class _Study(NamedTuple):
    experiment: Experiment
    methods: list[Method]
    """As asked for; in the experiment, the raw data stand in for one with too few units."""
    replicates: int
    c: float | None
    means: Floats | None
    notes: list[Note]


def plan(family: Family, body: bytes, limits: Limits = DEFAULT_LIMITS) -> Plan:
    request = _parse(family, body, limits)
    seed = secrets.randbelow(2**53) if request.seed is None else request.seed
    experiment = _study(request, seed, limits).experiment
    unit_risks = request.per_unit * experiment.world.layout.units * len(request.methods)
    if unit_risks > limits.max_unit_risks:
        message = f"Units × methods is {unit_risks:,}; the limit is {limits.max_unit_risks:,}."
        raise InputError(message, "per_unit")
    seconds = request.replicates * experiment.seconds_a_replicate
    if seconds > (most := limits.max_simulation_core_hours * 3600):
        raise InputError(
            f"This would take about {seconds / 3600:.3g} core-hours; the limit is {most / 3600:g}. "
            f"Ask for at most {int(request.replicates * most / seconds):,} replicates.",
            "replicates",
        )
    size = experiment.chunk_replicates
    return Plan(family, body.decode(), seed, size, -(-request.replicates // size), seconds)


def run_chunk(plan: Plan, index: int) -> Floats:
    """One chunk's sums. Add the chunks up in order of index."""
    study = _study_of(plan)
    replicates = min(plan.chunk_replicates, study.replicates - index * plan.chunk_replicates)
    return study.experiment.run(generator_for(plan.seed, _CHUNK_STREAM, index), replicates)


def finish(plan: Plan, total: Floats) -> SimulateReply:
    study = _study_of(plan)
    experiment, notes = study.experiment, study.notes
    unseen = experiment.world.unseen(study.replicates)
    if unseen["weighted"] > 1e-3 * experiment.world.layout.units:
        message = (
            "Some means are too small for so few replicates to show their events. The standard "
            "errors allow for that; more replicates would narrow them."
        )
        notes = [*notes, Note("rare-events", message)]
    figures = experiment.summarise(total, study.replicates)
    return SimulateReply(
        seed=plan.seed,
        replicates=study.replicates,
        c=study.c,
        means=study.means,
        raw_risk=experiment.world.raw_risk,
        results=[
            _result(asked, own, experiment, {} if isinstance(run, Raw) else unseen)
            for asked, run, own in zip(study.methods, experiment.methods, figures, strict=True)
        ],
        notes=notes,
    )


def _result(
    method: Method, figures: Figures, experiment: Experiment, unseen: dict[Loss, float]
) -> MethodResult:
    excess, error = figures
    risk, saving = {}, {}
    for row, (loss, raw) in enumerate(experiment.world.raw_risk.items()):
        spread = np.hypot(error[row], unseen.get(loss, 0))
        risk[loss] = Figure(estimate=max(raw + excess[row], 0), standard_error=spread)
        saving[loss] = Figure(
            estimate=min(saving_percent(excess[row], raw), 100), standard_error=100 * spread / raw
        )
    units = slice(len(risk), len(risk) + experiment.world.layout.units)
    return MethodResult(
        method=method,
        risk=risk,
        saving_percent=saving,
        unit_risk=np.maximum(1 + excess[units], 0) if experiment.per_unit else None,
        unit_risk_standard_error=error[units] if experiment.per_unit else None,
        coverage=Figure(estimate=excess[-1], standard_error=error[-1])
        if experiment.level
        else None,
    )


def _parse(family: Family, body: bytes, limits: Limits) -> SimulateRequest | NormalSimulateRequest:
    if family == "normal":
        return parse(NormalSimulateRequest, body, limits)
    return parse(SimulateRequest, body, limits)


@lru_cache(maxsize=2)
def _study_of(plan: Plan) -> _Study:
    return _study(_parse(plan.family, plan.body.encode(), _NO_LIMITS), plan.seed, _NO_LIMITS)


def _study(request: SimulateRequest | NormalSimulateRequest, seed: int, limits: Limits) -> _Study:
    raw: Method
    world: NormalWorld | PoissonWorld
    if isinstance(request, NormalSimulateRequest):
        layout, notes = request.layout(request.means, "means")
        methods, raw, c = _resolved(request.methods, layout), RawValues(), None
        world = NormalWorld(layout, request.means, standard_errors(layout))
    else:
        layout, notes, means = _poisson_means(request, seed, limits)
        methods, raw = _resolved(request.methods, layout), Raw()
        weights = [request.c, *(method.total_weight for method in methods), 0.0]
        c = next(weight for weight in weights if weight is not None)
        world = PoissonWorld(layout, means, c)
    # In a comparison it is no surprise that only some methods take the covariates.
    some_use = any(method.uses_covariates for method in methods)
    noted = replace(layout, covariates=None) if some_use else layout
    for method in methods:
        own = method_notes(method, layout if method.uses_covariates else noted)
        notes += [note for note in own if note not in notes]
    runners = [stand_in(method, raw, layout) for method in methods]
    return _Study(
        Experiment(world, runners, request.level, request.per_unit),
        methods,
        request.replicates,
        c,
        None if isinstance(world.means, Scenario) else world.means,
        notes,
    )


def _resolved(methods: Sequence[Method], layout: Layout) -> list[Method]:
    resolved = []
    for index, method in enumerate(methods):
        try:
            require(method, "simulation", "/risk")
            resolved.append(method.resolve(layout))
        except InputError as error:
            raise InputError.of(
                replace(fault, path=("methods", index, *fault.path[1:]))
                if fault.path[:1] == ("method",)
                else fault
                for fault in error.faults
            ) from None
    return resolved


def _poisson_means(
    request: SimulateRequest, seed: int, limits: Limits
) -> tuple[Layout, list[Note], Floats | Scenario]:
    scenario = request.scenario
    if scenario is None:
        assert request.means is not None
        return *request.layout(len(request.means), "means"), request.means
    columns = [*(request.covariates or {}).values(), *(request.groups or {}).values()]
    lengths = [len(column) for column in [request.exposure, *columns] if column is not None]
    if scenario.units is None and not lengths:
        raise InputError("Say how many units to draw.", "scenario", "units")
    units = check_units(scenario.units or lengths[0], limits, "scenario", "units")
    layout, notes = request.layout(units, "the scenario")
    if request.expected(scenario.ceiling(layout)).max() > limits.max_count:
        message = f"These means, times their exposures, could pass {limits.max_count:g}."
        raise InputError(message, "scenario")
    if request.redraw:
        return layout, notes, scenario
    drawn = scenario.draw(generator_for(seed, _MEANS_STREAM), 1, layout)[0]
    return layout, notes, np.maximum(drawn, SMALLEST_MEAN)
