"""What the tests of the page share."""

import csv
import io
import re
from pathlib import Path

from playwright.sync_api import expect

from recipes.labelling.browser import MILLISECONDS_TO_SEE
from recipes.tiny import TOPICS, toy_rows

expect.set_options(timeout=30_000)
TOY = toy_rows(150, seed=1)
TRUTH = dict(zip(TOY.inputs, TOY.labels, strict=True))
NAMES = ",".join(TOPICS)


def rows(labelled=0):
    return [
        {"id": 7 * i, "text": text, "label": label if i < labelled else None}
        for i, (text, label) in enumerate(TRUTH.items())
    ]


def text_of(page):
    return page.locator("main .text").text_content()


def look(page):
    """For as long as a person would, before the next key or click."""
    page.wait_for_timeout(MILLISECONDS_TO_SEE)


def press(page, key):
    page.locator("[role=listbox]").last.wait_for(state="attached")
    look(page)
    page.keyboard.press(key)


def click(page, name):
    page.get_by_role("button", name=name).first.click()


def show(page, view):
    page.get_by_role("link", name="Review").click()
    page.get_by_label("Show").select_option(view)
    expect(page.locator("main > [aria-busy]")).to_have_attribute("aria-busy", "false")


def edit_class(page, name):
    click(page, "Classes")
    click(page, f"Edit {name}")


def merge(page, name, into):
    edit_class(page, name)
    page.get_by_label("Or merge it into").select_option(label=into)
    page.once("dialog", lambda asked: asked.accept())
    click(page, "Merge")
    page.get_by_role("button", name="Add a class").wait_for()
    close_dialog(page)


def close_dialog(page):
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_have_count(0)


def expect_answered(page, count):
    expect(page.locator("#count")).to_contain_text(re.compile(f"^{count} of"))


def labels_of(app):
    project = app.project
    return {project.texts[row]: project.label(x) for row, x in project.labelled().items()}


def rows_in(path):
    return list(csv.DictReader(io.StringIO(path.read_text("utf-8"))))


def downloaded(page, name):
    with page.expect_download() as waiting:
        page.get_by_role("link", name=name).click()
    content = Path(waiting.value.path()).read_text("utf-8")
    assert content.startswith("\ufeff")  # or Excel garbles every accent
    return list(csv.DictReader(io.StringIO(content[1:])))
