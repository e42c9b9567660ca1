"""Rewrites openapi.json from the code: `.venv/bin/python openapi/regenerate.py`."""

from pathlib import Path

from closs.api.openapi import document

Path(__file__).with_name("openapi.json").write_bytes(document())
