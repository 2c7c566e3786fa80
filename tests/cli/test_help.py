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


@pytest.mark.parametrize("name", typer.main.get_command(app).commands)
def test_a_narrow_terminal_shows_every_flag_whole(name, cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    text, command = help_of(cli, name), typer.main.get_command(app).commands[name]
    flags = {flag for x in command.params for flag in x.opts + x.secondary_opts if flag[0] == "-"}
    assert flags <= set(re.findall(r"-[\w-]+", text))
    assert max(map(len, text.splitlines())) <= 80


def test_everyday_options_come_before_those_of_the_papers(cli):
    places = map(help_of(cli, "train").index, ["--encoder", "--text-column", "--word-vectors"])
    assert (places := list(places)) == sorted(places)
