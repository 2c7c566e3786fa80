"""Use the labelling page in a real browser."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, Page, sync_playwright

MILLISECONDS_TO_SEE = 260  # more, before which the page takes no answer
QUIET = ("background-networking", "component-update", "sync", "quic", "gpu")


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
