"""The default method: an average of gamma mixtures. `fit.py` lays out its steps."""

from closs.core.models.auto.model import Auto

__all__ = ["Auto"]
