"""Random answers, undos, reloads, merges and restarts, against a simple model of what was meant."""

import random

import pytest
from playwright.sync_api import expect

from tests.labelling.pages import (
    TRUTH,
    expect_answered,
    labels_of,
    merge,
    press,
    rows_in,
    show,
    text_of,
)

CLASSES = ["one", "two", "three", "four", "five"]
STEPS = {"answer": 8, "skip": 2, "undo": 4, "change": 2, "reload": 2, "merge": 1, "restart": 1}


class Walk:
    def __init__(self, page, start, rng):
        self.page, self.start, self.rng = page, start, rng
        self.classes = list(CLASSES)
        self.meant = {}  # text -> class, or None if skipped
        self.earlier = []  # what each undo should bring back, and the text that it asks about again
        self.restart()

    def restart(self):
        self.app, self.earlier = self.start(), []
        self.page.goto(self.app.url)

    def reload(self):
        left = text_of(self.page)
        self.page.reload()
        assert text_of(self.page) == left

    def answer(self):
        name = self.rng.choice(self.classes)
        self._give(str(CLASSES.index(name) + 1), name)

    def skip(self):
        self._give("ArrowRight", None)

    def _give(self, key, name):
        text = text_of(self.page)
        assert text not in self.meant
        press(self.page, key)
        expect(self.page.locator("main .text")).not_to_have_text(text)
        self.earlier.append((dict(self.meant), text))
        self.meant[text] = name

    def undo(self):
        if self.earlier:
            self.meant, text = self.earlier.pop()
            with self.page.expect_response("**/api/answers/*"):
                press(self.page, "ArrowLeft")
            expect(self.page.locator(".last")).to_contain_text("Undone")
            if text:
                expect(self.page.locator("main .text")).to_have_text(text)

    def change(self):
        if any(self.meant.values()):
            show(self.page, "answered")
            text, name = (
                self.page.locator(".quote").first.text_content(),
                self.rng.choice(self.classes),
            )
            self.page.locator("tbody button").first.click()
            press(self.page, str(CLASSES.index(name) + 1))
            expect(self.page.get_by_text("Saved 1 answer").first).to_be_visible()
            self.page.get_by_role("link", name="Label").click()
            self.earlier.append((dict(self.meant), None))
            self.meant[text] = name

    def merge(self):
        if len(self.classes) > 2:
            gone, into = self.rng.sample(self.classes, 2)
            merge(self.page, gone, into)
            self.classes.remove(gone)
            for labels in (self.meant, *(labels for labels, _ in self.earlier)):
                labels.update({text: into for text, name in labels.items() if name == gone})

    @property
    def labels(self):
        return {text: name for text, name in self.meant.items() if name}


@pytest.mark.parametrize("seed", [1, 2])
def test_the_store_and_the_output_hold_what_was_meant(seed, page, serve, no_encoder):
    rng, data = random.Random(seed), [{"id": i, "text": text} for i, text in enumerate(TRUTH)]
    walk = Walk(page, lambda: serve(data, CLASSES, no_encoder), rng)
    steps = [step for step, times in STEPS.items() for _ in range(2 * times)]
    for step in rng.sample(steps, len(steps)):
        getattr(walk, step)()
        expect_answered(page, len(walk.labels))
        assert labels_of(walk.app) == walk.labels, step
    serve.stop()
    written = rows_in(walk.app.output)
    assert {row["text"]: row["label"] for row in written} == walk.labels != {}
    assert all(data[int(row["id"])]["text"] == row["text"] for row in written)
