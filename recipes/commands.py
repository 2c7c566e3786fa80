"""Run a command that listens, for benchmarks and tests."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def started(*arguments: object) -> Iterator[tuple[subprocess.Popen[bytes], str]]:
    """The process, and its address."""
    command = [sys.executable, "-m", "hf_cat", *map(str, arguments), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield process, json.loads(next(iter(process.stdout or ())))["url"]
        finally:
            process.terminate()
