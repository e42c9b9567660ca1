"""Every `sh` and `python` block in the docs runs, and a `json` block after one is its output."""

import io
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import redirect_stdout
from decimal import Decimal
from pathlib import Path

import pytest

from docs import tables

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SHOWN_URL = "http://127.0.0.1:8000"
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```\n(?:\s*^```json\n(.*?)^```\n)?", re.M | re.S)
CUT = "..."


def matches(shown, real):
    """A page may round numbers, leave out keys, and put "..." for a value or a list's rest."""
    if shown == CUT:
        return True
    if isinstance(shown, dict):
        return isinstance(real, dict) and all(
            key == CUT or (key in real and matches(value, real[key]))
            for key, value in shown.items()
        )
    if isinstance(shown, list):
        if not isinstance(real, list):
            return False
        if CUT in shown:
            shown, real = shown[: shown.index(CUT)], real[: shown.index(CUT)]
        return len(shown) == len(real) and all(map(matches, shown, real))
    if isinstance(shown, Decimal):
        last_place = 10.0 ** shown.as_tuple().exponent
        return type(real) in (int, float) and abs(float(shown) - real) <= 0.51 * last_place
    return shown == real


def run_shell(code):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "no_proxy": "127.0.0.1"}
    command = ["bash", "-e", "-o", "pipefail", "-c", code]
    done = subprocess.run(command, env=environment, capture_output=True, check=False)
    assert done.returncode == 0, f"{code}\n{done.stderr.decode()}"
    return done.stdout


def run_python(code, names):
    assert "Client()" not in code, "Name the URL, so that the test can put its own in its place."
    with redirect_stdout(io.StringIO()) as output:
        exec(code, names)
    return output.getvalue()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_what_a_page_shows_runs(page, service, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code, shown in BLOCK.findall(page.read_text().replace(SHOWN_URL, service.url)):
        logged = len(service.log())
        output = run_shell(code) if language == "sh" else run_python(code, names)
        if shown:
            wanted = json.loads(shown, parse_float=Decimal, parse_int=Decimal)
            assert matches(wanted, json.loads(output)), f"{code}\n{output[:3000]}"
        elif language == "sh":  # curl succeeds whatever the status.
            service.client.get("/health")  # By this reply, the earlier ones are logged.
            statuses = [record.get("status", 0) for record in service.log()[logged:]]
            assert max(statuses, default=0) < 400, f"{code}\n{output[:3000]}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_methods_page_follows_the_catalogue():
    assert tables.PAGE.read_text() == tables.rewritten(), "Run: python -m docs.tables"
