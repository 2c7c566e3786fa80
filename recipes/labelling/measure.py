"""Label through the page in a real browser, as fast as a person might, and time every key."""

import time
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from recipes.commands import started
from recipes.labelling.browser import answer, chromium
from recipes.samples import encoder_for, read_split

ROWS = {"banking77": 20_000, "nlupp_banking": 1521}
SECONDS_TO_READ = 0.35
# From a key that answers until the frame that shows the next text.
TIMER = """
window.waits = [];
let pressed;
document.addEventListener("keydown", (event) => { pressed = event.timeStamp; }, true);
new MutationObserver(() => requestAnimationFrame(() => waits.push(performance.now() - pressed)))
  .observe(document.querySelector(".last"), { childList: true });
"""


def keys(data: str, answers: int, seed: int, encoder: str | None) -> dict[str, Any]:
    with TemporaryDirectory() as folder:
        flags = ["--encoder", encoder_for(data, encoder), "--seed", str(seed)]
        return _label(data, answers, Path(folder), flags)


def _label(data: str, answers: int, folder: Path, flags: list[str]) -> dict[str, Any]:
    rows: list[tuple[str, Any]] = read_split(data, "train")
    copies = ((f"{text}{' ' * copy}{'.' * copy}", x) for copy in range(3) for text, x in rows)
    truth = dict(list(dict(copies).items())[: ROWS[data]])
    is_multi = isinstance(rows[0][1], list)
    classes = sorted({x for _, label in rows for x in (label if is_multi else [label])})
    pd.DataFrame({"text": list(truth)}).to_csv(folder / f"{data}.csv", index=False)
    flags += ["--labels", ",".join(classes), "--no-browser", "--no-cache"]
    flags += ["--output", str(folder / "labelled.csv"), *["--task", "multi_label"] * is_multi]
    with chromium() as browser:
        page, start = browser.new_page(), time.perf_counter()
        with started("label", folder / f"{data}.csv", *flags) as (_, url):
            seconds = {}
            page.goto(url)
            page.locator(".text").wait_for()
            seconds["first_text"] = time.perf_counter() - start
            state = url.replace("/?", "/api/state?")
            while page.request.get(state).json()["activity"] == "Loading the encoder":
                time.sleep(0.2)
            seconds["encoder_loaded"] = time.perf_counter() - start
            while page.request.get(state).json()["fitted"] < 0:
                time.sleep(0.2)
            seconds["first_guess"] = time.perf_counter() - start
            page.evaluate(TIMER)
            presses = []
            for done in range(1, answers + 1):
                time.sleep(SECONDS_TO_READ)
                label = truth[page.locator(".text").text_content() or ""]
                presses.append(answer(page, label if is_multi else [label], multi_label=is_multi))
                page.get_by_text(f"{done} of {len(truth):,} texts answered").wait_for()
            waits, read = page.evaluate("waits"), page.request.get(state).json()["read"]
    milliseconds = {"median": median(waits), "p95": quantiles(waits, n=20)[-1], "max": max(waits)}
    return {
        "rows": len(truth),
        "read": read,
        "seconds": seconds,
        "milliseconds": milliseconds,
        "keys": median(presses),
    }
