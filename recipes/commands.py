"""Run a command, for benchmarks and tests."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def started(*arguments: object) -> Iterator[tuple[subprocess.Popen[bytes], str]]:
    """A command that listens: its process, and its address."""
    with subprocess.Popen(_command(*arguments, "--json"), stdout=subprocess.PIPE) as process:
        try:
            yield process, json.loads(next(iter(process.stdout or ())))["url"]
        finally:
            process.terminate()


def cost_of(*arguments: object) -> dict[str, float]:
    """Run a command to its end, and give its time and its peak memory."""
    start = time.perf_counter()
    process = subprocess.Popen(_command(*arguments), stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), process.args)
    return {
        "seconds": round(time.perf_counter() - start, 2),
        "cpu_seconds": round(used.ru_utime + used.ru_stime, 2),
        "peak_bytes": used.ru_maxrss * (1 if sys.platform == "darwin" else 1024),
    }


def _command(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "hf_cat", *map(str, arguments)]
