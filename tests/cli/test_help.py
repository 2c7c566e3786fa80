import re

import pytest
import typer

from hf_cat.cli.main import app


def help_of(cli, *command):
    return re.sub(r"\x1b\[[\d;]*m", "", cli(*command, "--help").out)


@pytest.mark.parametrize("command", ["", *typer.main.get_command(app).commands])
def test_help_shows_no_type(command, cli):
    types = r"<[a-z]|\b(?:INTEGER|FLOAT|BOOLEAN|RANGE)\b|(?<!--text )(?<!--text-pair )\bTEXT\b"
    assert re.findall(types, " ".join(help_of(cli, *command.split()).split())) == []


def test_help_says_what_a_flag_takes(cli):
    text = " ".join(help_of(cli, "train").split())
    for flag in ("--text-column COLUMN", "--epochs N", "--test DATA", "--overwrite Replace"):
        assert flag in text
