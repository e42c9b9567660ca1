"""The losses by name, and what the raw observations risk under each."""

from typing import Literal

Loss = Literal["squared", "weighted", "total", "c_loss", "rate_c_loss"]

LOSS_WORDS: dict[Loss, str] = {
    "squared": "squared error",
    "weighted": "weighted squared error",
    "total": "error in the total",
    "c_loss": "c-Loss",
    "rate_c_loss": "c-Loss on rates",
}


def poisson_losses(
    squared: float, weighted: float, total: float, rate_total: float | None, c: float
) -> dict[Loss, float]:
    """Every loss from its parts. `rate_total` is the error in the sum of rates, from (2.13)."""
    losses: dict[Loss, float] = {
        "squared": squared,
        "weighted": weighted,
        "total": total,
        "c_loss": weighted + c * total,
    }
    if rate_total is not None:
        losses["rate_c_loss"] = weighted + c * rate_total
    return losses
