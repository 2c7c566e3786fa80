import pytest

from hf_cat import progress
from hf_cat.progress import Update, read_update


@pytest.fixture
def shown(capsys, monkeypatch):
    """`shown(mode, total)` is all that a bar writes, if it is drawn after 3 steps and closed."""

    def run(mode, total):
        monkeypatch.setenv("HF_CAT_PROGRESS", mode)
        with progress.bar("Encoding", total) as bar:
            bar.delay = bar.mininterval = 0
            bar.update(3)
        out, err = capsys.readouterr()
        assert out == ""
        return err

    return run


@pytest.mark.parametrize("total", [4, None])
def test_a_parent_process_gets_one_line_for_each_update(shown, total):
    lines = shown("json", total).splitlines()
    assert list(map(read_update, lines)) == [Update("Encoding", 3, total)]


def test_without_a_terminal_a_bar_is_drawn_only_if_asked_for(shown):
    assert shown("", 4) == ""
    assert "Encoding:  75%" in shown("1", 4)
    with progress.hidden():
        assert shown("1", 4) == ""


@pytest.mark.parametrize("line", ["Error: No rows.", "", "3", '{"stage": "Encoding"}'])
def test_other_lines_are_no_updates(line):
    assert read_update(line) is None
