"""Prints the tables of docs/accuracy.md on forecasts. An argument is the fire department's file."""

import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean

from benchmarks.forecasting import panels
from benchmarks.forecasting.peers import PEERS
from benchmarks.forecasting.scoring import Score, origins, poisson_widths, score
from benchmarks.harness import show


def against_peers(panel: panels.Panel, ours: Score) -> dict[str, object]:
    theirs = {
        name: sum(origin.deviance(origin.by_peer(peer)) for origin in origins(panel))
        for name, peer in PEERS.items()
    }
    best = min(theirs, key=theirs.__getitem__)
    return {
        "Origins": len(ours.deviance),
        "Best peer": best,
        "Deviance ÷ its": sum(ours.deviance) / theirs[best],
        "÷ AutoETS's": sum(ours.deviance) / theirs["AutoETS"],
        "Units covered": np.mean(ours.units),
        "Totals covered": np.mean(ours.totals),
    }


def coverage(scores: list[Score]) -> dict[str, float]:
    return {
        level.title(): np.mean([held for one in scores for held in getattr(one, level)])
        for level in ("units", "groups", "totals")
    }


def main(fire_file: Path | None) -> None:
    real = [*([panels.fire_department(fire_file)] if fire_file else []), *panels.real()]
    for title, some in (("Real panels", real), ("Synthetic panels", list(panels.synthetic()))):
        scores = [score(panel) for panel in some]
        rows = {panel.name: against_peers(panel, s) for panel, s in zip(some, scores, strict=True)}
        table = pd.DataFrame.from_dict(rows, orient="index")
        show(title, table)
        print("\nGeometric means:", gmean(table[["Deviance ÷ its", "÷ AutoETS's"]]).round(3))
        strict = coverage([score(panel, level=0.99) for panel in some])
        show(f"{title}, pooled coverage", pd.DataFrame({"90%": coverage(scores), "99%": strict}).T)

    monthly = [panel for panel in real if panel.season == 12 and panel.counts.shape[1] > 12]
    yearly = {panel.name: score(panel, horizon=12) for panel in monthly}
    rows = {name: (np.mean(s.units), np.mean(s.totals)) for name, s in yearly.items()}
    show("Twelve months ahead", pd.DataFrame(rows, ["Units covered", "Totals covered"]).T)

    shapes = product((20, 200), (3, 6, 20), (2, 50))
    widths = {f"{u} units, {p} periods, mean {m}": poisson_widths(u, p, m) for u, p, m in shapes}
    show("Pure Poisson: width ÷ static Bayes's", pd.DataFrame(widths, ["Units", "Total"]).T)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else None)
