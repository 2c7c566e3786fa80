import os
import re
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from recipes.tables import REPOSITORY

COLAB = {
    "torch": "2.11",
    "transformers": "5.15",
    "datasets": "4.0",
    "huggingface-hub": "1.27",
    "scikit-learn": "1.6",
    "numpy": "2.1",
    "pyarrow": "18",
}


def lower_bounds():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    extras = [lines for name, lines in project["optional-dependencies"].items() if name != "dev"]
    return {
        one.name: next(Version(bound.version) for bound in one.specifier if bound.operator == ">=")
        for lines in (project["dependencies"], *extras)
        for one in map(Requirement, lines)
    }


def test_the_lower_bounds_are_the_versions_that_test_oldest_installs():
    pins = re.findall(r"^(\S+)==(\S+)", (REPOSITORY / "constraints-oldest.txt").read_text(), re.M)
    assert lower_bounds().items() - {(name, Version(pin)) for name, pin in pins} == set()


def test_no_bound_would_replace_what_colab_ships():
    bounds = lower_bounds()
    assert [name for name, version in COLAB.items() if bounds[name] > Version(version)] == []


def test_the_wheel_has_the_configs_and_the_data_sets_outside_a_clone(tmp_path):
    builders = pytest.importorskip("hatchling.builders.wheel")
    (wheel,) = builders.WheelBuilder(str(REPOSITORY)).build(
        directory=str(tmp_path), versions=["standard"]
    )
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    variables = {
        "PYTHONPATH": str(tmp_path / "site"),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.defpath]),
    }

    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, env=os.environ | variables, text=True)

    line = re.search("^export CONFIGS=.*", (REPOSITORY / "docs/several-gpus.md").read_text(), re.M)
    found = Path(run("sh", "-c", f'{line[0]}; echo "$CONFIGS"').strip())
    assert found.is_relative_to(tmp_path)
    in_clone = (REPOSITORY / "recipes/accelerate_configs").iterdir()
    assert {x.name: x.read_text() for x in found.iterdir()} == {
        x.name: x.read_text() for x in in_clone
    }
    code = "from hf_cat.data.public import PUBLIC, load_public; print(*PUBLIC)"
    assert "trec" in run(sys.executable, "-c", code)
