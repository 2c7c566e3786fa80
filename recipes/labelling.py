"""Label through the page in a real browser, as fast as a person might, and time every key."""

import argparse
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from typing import Any

from playwright.sync_api import Browser, Page, sync_playwright

from hf_cat.files.write import write_rows
from recipes.benchmark.samples import read_split
from recipes.cells import RESULTS, Cells
from recipes.commands import started
from recipes.tables import markdown

ROWS = {"banking77": 20_000, "nlupp_banking": 1521}
SECONDS_TO_READ = 0.35
MILLISECONDS_TO_SEE = 260  # more, before which the page takes no answer
QUIET = ("background-networking", "component-update", "sync", "quic", "gpu")
# From a key that answers until the frame that shows the next text.
TIMER = """
window.waits = [];
let pressed;
document.addEventListener("keydown", (event) => { pressed = event.timeStamp; }, true);
new MutationObserver(() => requestAnimationFrame(() => waits.push(performance.now() - pressed)))
  .observe(document.querySelector(".last"), { childList: true });
"""


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=[f"--disable-{name}" for name in QUIET],
            chromium_sandbox=hasattr(os, "geteuid") and os.geteuid() != 0,  # root cannot have it
        )


def answer(page: Page, labels: list[str], *, multi_label: bool) -> int:
    """Give the answer with the fewest keys, and count them."""
    page.wait_for_timeout(MILLISECONDS_TO_SEE)
    names = page.locator("[role=option] bdi").all_text_contents()
    numbers = dict(zip(names, page.locator("[role=option] kbd").all_text_contents(), strict=True))
    selected = page.locator("[aria-selected=true] bdi").all_text_contents()
    keys = ""
    for label in sorted(set(labels) ^ set(selected)) if multi_label else labels:
        if numbers.get(label):
            keys += numbers[label]
            page.keyboard.press(keys[-1])
            continue
        for letter in label:
            keys += letter
            page.keyboard.type(letter)
            if page.locator(".active bdi").text_content() == label:
                break
        keys += "\n"
        page.keyboard.press("Enter")
    if multi_label:
        page.keyboard.press("Enter")
    return len(keys) + multi_label


def measure(data: str, answers: int, folder: Path) -> dict[str, Any]:
    rows: list[tuple[str, Any]] = read_split(data, "train")
    copies = ((f"{text}{' ' * copy}{'.' * copy}", x) for copy in range(3) for text, x in rows)
    truth = dict(list(dict(copies).items())[: ROWS[data]])
    is_multi = isinstance(rows[0][1], list)
    classes = sorted({x for _, label in rows for x in (label if is_multi else [label])})
    write_rows(folder / f"{data}.csv", ["text"], ({"text": text} for text in truth))
    flags = ["--labels", ",".join(classes), "--no-browser", "--no-cache"]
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
            keys = []
            for done in range(1, answers + 1):
                time.sleep(SECONDS_TO_READ)
                label = truth[page.locator(".text").text_content() or ""]
                keys.append(answer(page, label if is_multi else [label], multi_label=is_multi))
                page.get_by_text(f"{done} of {len(truth):,} texts answered").wait_for()
            waits, read = page.evaluate("waits"), page.request.get(state).json()["read"]
    milliseconds = {"median": median(waits), "p95": quantiles(waits, n=20)[-1], "max": max(waits)}
    return {
        "rows": len(truth),
        "read": read,
        "seconds": seconds,
        "milliseconds": milliseconds,
        "keys": median(keys),
    }


def table(results: Path) -> str:
    rows = [
        [
            f"{cell['settings']['data']}, {cell['rows']:,} rows",
            *(f"{x:.1f} s" for x in cell["seconds"].values()),
            " / ".join(f"{x:.0f}" for x in cell["milliseconds"].values()) + " ms",
            f"{cell['keys']:.0f}",
        ]
        for cell in Cells(results / "labelling.jsonl")
    ]
    times = ["First text", "Encoder loaded", "First pick by the model"]
    return markdown(
        ["File", *times, "Key to next text: median / 95% / worst", "Keys an answer"], rows
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=int, default=100)
    parser.add_argument("--results", type=Path, default=RESULTS)
    asked = parser.parse_args()
    cells = Cells(asked.results / "labelling.jsonl")
    for data in ROWS:
        if (settings := {"data": data, "answers": asked.answers}) not in cells:
            with TemporaryDirectory() as folder:
                cells.add(settings, **measure(data, asked.answers, Path(folder)))


if __name__ == "__main__":
    main()
