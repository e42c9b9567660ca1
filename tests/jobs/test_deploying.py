"""The page on deploying says what the code does."""

import re
from pathlib import Path

from closs.api.metrics import Metrics
from closs.settings import Settings

PAGE = (Path(__file__).parents[2] / "docs" / "deploying.md").read_text()


def test_every_setting_is_listed_with_its_default():
    listed = dict(re.findall(r"^\| `CLOSS_(\w+)` \| (.*?) \|", PAGE, re.M))
    assert set(listed) == {name.upper() for name in Settings.model_fields}
    for name, field in Settings.model_fields.items():
        if isinstance(field.default, int | float):
            assert float(listed[name.upper()]) == field.default, name


def test_every_metric_is_listed():
    names = {metric.name for metric in Metrics(float, float).registry.collect()}
    listed = set(re.findall(r"^\| `(closs_\w+)` \|", PAGE, re.M))
    assert listed == {name for name in names if not name.startswith("process_")}
