"""The losses by name, and what the raw observations risk under each."""

from typing import Literal, TypeVar

from closs.core.arrays import Floats

Loss = Literal["squared", "weighted", "total", "c_loss", "rate_c_loss"]

LOSS_WORDS: dict[Loss, str] = {
    "squared": "squared error",
    "weighted": "weighted squared error",
    "total": "error in the total",
    "c_loss": "c-Loss",
    "rate_c_loss": "c-Loss on rates",
}


Size = TypeVar("Size", float, Floats)


def poisson_losses(
    squared: Size, weighted: Size, total: Size, rate_total: Size | None, c: float
) -> dict[Loss, Size]:
    """Every loss from its parts. `rate_total` is the error in the sum of rates, from (2.13)."""
    losses: dict[Loss, Size] = {
        "squared": squared,
        "weighted": weighted,
        "total": total,
        "c_loss": weighted + c * total,
    }
    if rate_total is not None:
        losses["rate_c_loss"] = weighted + c * rate_total
    return losses


def saving_percent(excess: Size, raw_risk: float) -> Size:
    return 0 - 100 * excess / raw_risk  # Subtracting from 0 never gives −0.
