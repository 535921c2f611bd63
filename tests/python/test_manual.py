"""The manual's code runs, and it names all that is public."""

import re
from pathlib import Path

import pytest

import rowpart

MANUAL = (Path(__file__).parents[2] / "docs" / "python.md").read_text()


def test_the_code_blocks_run():
    pytest.importorskip("scipy")
    blocks = re.findall(r"^```python\n(.*?)^```$", MANUAL, re.MULTILINE | re.DOTALL)
    assert blocks
    names = {}
    for block in blocks:
        exec(block, names)


def test_every_public_name_is_there():
    assert [name for name in rowpart.__all__ if not re.search(rf"\b{name}\b", MANUAL)] == []
