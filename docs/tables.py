"""Writes the catalogue's tables into methods.md: python -m docs.tables"""

import re
from pathlib import Path

from closs.operations.methods import list_methods

PAGE = Path(__file__).with_name("methods.md")
MARKED = re.compile(r"(?<=<!-- catalogue: )(\w+) -->\n.*?(?=<!-- end -->)", re.S)
COLUMNS = ["Method", "Does", "Parameters", "Guarantee", "Takes", "`/risk` from"]
RISK_FROM = {"exact-risk": "means", "unbiased-risk": "counts"}


def section_of(method):
    if method.family == "normal":
        return "normal"
    return "models" if "posterior" in method.gives else "rules"


def cells(method):
    parameters = [name for name in method.parameters["properties"] if name != "name"]
    return [
        f"`{method.name}`",
        method.summary,
        ", ".join(f"`{name}`" for name in parameters),
        method.guarantee or "",
        ", ".join(use.replace("-", " ") for use in method.uses),
        ", ".join(RISK_FROM[given] for given in method.gives if given in RISK_FROM),
    ]


def table(section):
    rows = [cells(method) for method in list_methods().methods if section_of(method) == section]
    filled = [column for column in zip(COLUMNS, *rows, strict=True) if any(column[1:])]
    header, *rows = zip(*filled, strict=True)
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def rewritten():
    return MARKED.sub(lambda mark: f"{mark[1]} -->\n\n{table(mark[1])}\n", PAGE.read_text())


if __name__ == "__main__":
    PAGE.write_text(rewritten())
