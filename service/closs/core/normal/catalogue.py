"""The methods for normal means."""

from closs.core.catalogue import _by_name
from closs.core.normal import james_stein, priors

NORMAL_METHODS = _by_name(
    james_stein.RawValues,
    james_stein.JamesStein,
    priors.NormalPrior,
    priors.NormalEmpiricalBayes,
)
