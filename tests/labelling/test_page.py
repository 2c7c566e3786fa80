"""The labelling page, in a real browser."""

import re
import signal
from contextlib import closing, suppress
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from recipes.commands import started
from recipes.labelling.browser import answer
from recipes.tiny import TOPICS
from tests.labelling.pages import (
    NAMES,
    TRUTH,
    click,
    close_dialog,
    downloaded,
    expect_answered,
    look,
    press,
    rows,
    rows_in,
    show,
    text_of,
)

MARKUP = '<img src=x onerror="document.title=1">'


def test_labelling_by_keyboard(page, serve):
    app = serve(rows(12))
    app.wait_for_model()
    page.goto(app.url)
    first, guess = text_of(page), page.locator("[role=option].active bdi").text_content()
    page.keyboard.press("?")
    expect(page.locator("mark").first).to_be_visible()
    assert text_of(page) == first
    page.keyboard.press(".")
    expect(page.locator("dd")).to_have_text(str(7 * list(TRUTH).index(first)))

    press(page, "Enter")
    expect(page.locator(".last")).to_have_text(f"Saved: {guess}")
    expect_answered(page, 13)
    page.reload()
    assert text_of(page) != first
    press(page, "ArrowLeft")
    expect(page.locator("main .text")).to_have_text(first)
    expect_answered(page, 12)
    for key, outcome in [("Right", "Skipped"), ("Left", "Undone"), ("Right", "Skipped")]:
        expect(page.get_by_text("Picked by the model")).to_be_visible()
        press(page, f"Arrow{key}")
        expect(page.locator(".last")).to_have_text(outcome)

    for done in range(13, 16):
        answer(page, [TRUTH[text_of(page)]], multi_label=False)
        expect_answered(page, done)
    # The fourth is random: the server sends no guess, and Enter has nothing to accept.
    expect(page.get_by_text("Picked at random")).to_be_visible()
    asked = page.request.get(app.url.replace("/?", "/api/question?")).json()["question"]
    assert (asked["text"], asked["guess"]) == (text_of(page), None)
    press(page, "Enter")
    page.keyboard.type("eat")
    page.keyboard.press("Enter")
    expect(page.locator(".last")).to_have_text("Saved: weather")
    expect_answered(page, 16)


def test_a_class_keeps_its_number_whatever_the_guess(page, serve):
    app = serve(rows(12), NAMES)
    app.wait_for_model()
    page.goto(app.url)
    guesses = set()
    for done in range(13, 21):
        label = TRUTH[text_of(page)]
        guesses.add(page.locator("[role=option] bdi").first.text_content())
        press(page, str(list(TOPICS).index(label) + 1))
        expect_answered(page, done)
        expect(page.locator(".last")).to_have_text(f"Saved: {label}")
    assert len(guesses) > 1


def test_of_many_classes_the_first_nine_shown_have_numbers(page, serve):
    page.goto(serve(rows(), ",".join(f"topic {letter}" for letter in "abcdefghijk")).url)
    expect(page.locator("[role=option] kbd")).to_have_text([*"123456789", "", ""])
    ninth = page.locator("[role=option] bdi").nth(8).text_content()
    press(page, "9")
    expect(page.locator(".last")).to_have_text(f"Saved: {ninth}")


def test_from_no_class_with_awkward_texts_and_names(page, serve):
    texts = [f"={MARKUP} {i} {'שלום עולם ' * 3000 * i}".strip() for i in range(3)]
    app = serve([{"text": text} for text in texts])
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto(app.url)
    for done, name in enumerate([f"={MARKUP}", " 401k"], 1):
        assert text_of(page).startswith(f"={MARKUP}")
        assert page.evaluate("document.querySelector('main').scrollWidth") <= 360
        page.keyboard.type(name)
        press(page, "Shift+Enter")
        expect_answered(page, done)

    page.get_by_role("button", name="Classes").click()
    page.get_by_role("button", name="Edit 401k").click()
    page.get_by_label("Name").fill("pension")
    page.get_by_label("Description").fill("Saving for later")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Add a class").click()
    page.get_by_label("Name").fill("Pension")
    page.keyboard.press("Enter")
    expect(page.locator("dialog [role=alert]")).to_contain_text("already")
    page.get_by_role("button", name="Back").click()
    page.get_by_role("button", name="Edit pension").click()
    page.get_by_label("Or merge it into").select_option(f"={MARKUP}")
    page.on("dialog", lambda asked: asked.accept())
    page.get_by_role("button", name="Merge").click()
    expect(page.locator("dialog li")).to_have_text([f"={MARKUP}2 rowsEdit"])
    close_dialog(page)

    expect(page.get_by_role("option")).to_have_count(1)
    press(page, "1")
    expect(page.locator("main .empty")).to_be_visible()
    for screen, sign in {
        "Review": "1 to 3 of 3",
        "Progress": "Every text has an answer",
        "Finish": "Files",
    }.items():
        page.get_by_role("link", name=screen).click()
        expect(page.locator("main")).to_contain_text(sign)
        assert page.locator("img").count() == 0
    saved = downloaded(page, "labelled rows")
    assert [(x["text"], x["label"]) for x in saved] == [(f"'{x}", f"'={MARKUP}") for x in texts]


def test_several_labels_toggle(page, serve):
    app = serve([{"text": text} for text in TRUTH], NAMES, task="multi_label")
    page.goto(app.url)
    given = {}
    for done, labels in enumerate([["food", "weather"], [], ["sport"]], 1):
        given[text_of(page)] = labels
        answer(page, labels, multi_label=True)
        expect_answered(page, done)
    data = app.project.corpus([]).labelled
    assert dict(zip(data.inputs, data.labels, strict=True)) == given


def test_review_and_progress(page, serve):
    data = rows(60)
    data[0]["label"] = "sport"
    app = serve(data)
    app.wait_for_model()
    page.goto(app.url + "#review")
    page.get_by_label("Show").select_option("doubted")
    expect(page.locator("tbody tr").first).to_contain_text(data[0]["text"])
    expect(page.locator("td.guess").first).to_contain_text("food")
    page.locator("tbody button").first.click()
    press(page, "1")
    expect(page.locator("main")).to_contain_text("Saved 1 answer")
    assert app.project.classes[app.project.labelled()[0][0]].name == "food"

    show(page, "sure")
    page.get_by_role("checkbox").first.uncheck()
    page.get_by_role("button", name="Confirm 19 rows").click()
    expect_answered(page, 79)
    assert sum(not x.can_score for x in app.project.corpus([]).labelled.provenance) == 19
    look(page)
    click(page, "Undo")
    expect_answered(page, 60)

    page.get_by_label("Show").select_option("all")
    page.get_by_label("Search").fill("PIZZA soup")
    found = sum("pizza" in text and "soup" in text for text in TRUTH)
    expect(page.locator("tbody tr")).to_have_count(found)

    app.wait_for_model()
    page.get_by_role("link", name="Progress").click()
    expect(page.locator(".figure")).to_have_text(re.compile(r"^(8\d|9\d|100)\.\d%$"))
    expect(page.get_by_role("row", name="food 20")).to_be_visible()


def test_a_full_disk_is_told_and_counts_nothing(page, serve):
    app = serve([{"text": f"{'long ' * 3000}{i}"} for i in range(9)], NAMES)
    page.goto(app.url)
    first = text_of(page)
    with app.project.lock:
        app.project.store.db.execute("PRAGMA max_page_count = 1")  # SQLite's own "disk is full"
    press(page, "1")
    expect(page.locator("#alert")).to_contain_text("Not saved: database or disk is full")
    assert (text_of(page), app.project.labelled()) == (first, {})
    with app.project.lock:
        app.project.store.db.execute("PRAGMA max_page_count = 100000")
    press(page, "1")
    expect_answered(page, 1)
    expect(page.locator("#alert")).to_be_empty()


def test_two_tabs_keep_each_others_answers_and_do_without_a_model(page, serve, no_encoder):
    app = serve(rows(), NAMES, encoder=no_encoder)
    other = page.context.new_page()
    for tab in (page, other):
        tab.goto(app.url)
        expect(tab.locator("#problem")).to_contain_text("The encoder failed")
    assert text_of(page) == text_of(other)
    press(page, "1")
    expect_answered(other, 1)
    press(other, "3")
    expect(other.locator(".last")).to_contain_text("Another tab had answered")
    press(other, "2")
    expect_answered(page, 2)
    assert app.project.corpus([]).labelled.labels == ["food", "sport"]


def test_a_kill_loses_nothing_and_the_same_command_goes_on(page, cli, encoder, save, tmp_path):
    data, output, given = save("text\n" + "\n".join(TRUTH)), tmp_path / "labelled.csv", {}
    before = data.read_bytes()
    command = ["label", data, "--labels", NAMES, "-o", output, "--encoder", encoder, "--no-browser"]
    with started(*command) as (process, url):
        page.goto(url)
        assert "Another `hf-cat label` is using" in cli(*command, code=2).err
        for done in (1, 2, 3):
            given[text_of(page)] = TRUTH[text_of(page)]
            answer(page, [TRUTH[text_of(page)]], multi_label=False)
            expect_answered(page, done)
        process.kill()
        process.wait()
        press(page, "1")
        expect(page.locator("#alert")).to_contain_text("may or may not be saved")
    assert data.read_bytes() == before

    kept = [text for text in reversed(TRUTH) if text != next(iter(given))]
    save("text\na new row\n" + "\n".join(kept))
    with started(*command) as (process, url):
        page.goto(url)
        expect_answered(page, 3)
        given[text_of(page)] = "food"
        press(page, "1")
        expect_answered(page, 4)
        under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
        process.send_signal(signal.SIGTERM if under_nohup else signal.SIGHUP)  # a closed terminal
        process.wait(timeout=120)
    assert process.returncode == 0
    assert {x["text"]: x["label"] for x in rows_in(output)} == given


@pytest.mark.parametrize("path", ["/", "/api/rows?view=all", "/download/labelled", "/report"])
def test_no_one_else_gets_in(page, serve, path):
    app = serve(rows(3))
    token, get = {"Authorization": f"Bearer {app.url.split('=')[1]}"}, page.request.get
    assert get(app.address + path, headers=token).status == (400 if path == "/report" else 200)
    assert page.goto(app.address + path).status == 403
    for wrong in (
        {"Authorization": "Bearer x"},
        {"Host": "example.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ):
        assert get(app.address + path, headers=token | wrong).status == 403


@pytest.mark.parametrize(("chunks", "status"), [(1, 200), (20, 413)])
def test_a_chunked_body_counts_against_the_limit(serve, chunks, status):
    app = serve(rows(3))
    address = urlsplit(app.url)
    body = [b'{"name": "new"}', *[b" " * 2**16] * chunks]
    with closing(HTTPConnection(address.netloc, timeout=60)) as connection:
        with suppress(ConnectionError):  # the refusal may come before the last chunk is sent
            headers = {"Content-Type": "application/json"}
            connection.request("POST", f"/api/classes?{address.query}", iter(body), headers)
        assert connection.getresponse().status == status
    assert any(one.name == "new" for one in app.project.classes.values()) == (status == 200)


def test_the_demo_opens_on_its_sample(page, encoder):
    with started("demo", "--label", "--no-browser", "--encoder", encoder) as (process, url):
        page.goto(url)
        expect(page.get_by_role("option")).to_have_count(6)
        process.kill()  # stopping would wait for torch to load
