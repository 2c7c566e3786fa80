import os
import re
import subprocess
import sys

import pytest


@pytest.fixture
def snippet():
    """`snippet(markdown)` is its first block of Python."""
    return lambda markdown: re.search(r"```python\n(.*?)```", markdown, re.DOTALL)[1]


@pytest.fixture
def run_without(tmp_path):
    """`run_without(packages, code)` is what the code prints where those cannot be imported."""

    def run(packages, code):
        block = f"import sys; sys.modules.update(dict.fromkeys({packages!r}))\n"
        done = subprocess.run(
            [sys.executable, "-c", block + code],
            cwd=tmp_path,
            env=os.environ,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
