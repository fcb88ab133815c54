"""Finds the examples in the documentation, and runs its commands."""

import re
import shlex
from pathlib import Path

import pytest

from stratagem.cli import main

ROOT = Path(__file__).parent.parent


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines())
    return [line for line in lines if line.startswith("stratagem ")]


def run_command(line):
    """Training and anytime search are cut short."""
    args = shlex.split(line, comments=True)[1:]
    args += ["--set", "max_updates=5"] * (args[0] == "learn")
    args += ["--time-limit", "0.3"] * ("--anytime" in args)
    with pytest.raises(SystemExit) as leaving:
        main(args)
    assert not leaving.value.code, line
