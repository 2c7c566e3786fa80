"""The page saves only what a person meant, and loses none of it."""

import pytest
from playwright.sync_api import expect

from recipes.labelling.browser import answer
from tests.labelling.pages import (
    NAMES,
    TRUTH,
    click,
    close_dialog,
    edit_class,
    expect_answered,
    labels_of,
    look,
    merge,
    press,
    rows,
    show,
    text_of,
)


@pytest.fixture
def start(page, serve, no_encoder):
    """Without a model, which these need not wait for."""

    def start(labels=NAMES, data=None, **options):
        app = serve(data or [{"text": text} for text in TRUTH], labels, no_encoder, **options)
        page.goto(app.url + "#label")
        page.locator("main .text").wait_for()
        return app

    return start


def keys_of(page):
    options = page.get_by_role("option")
    names, keys = (options.locator(tag).all_text_contents() for tag in ("bdi", "kbd"))
    return dict(zip(names, keys, strict=True))


def press_twice(page, control, event):
    """The second comes 150 ms after the first, by the page's clock, however busy the machine."""
    page.evaluate(
        """async ([control, event]) => {
          const send = (detail) => document.querySelector(control).dispatchEvent(
            event === "click"
              ? new MouseEvent("click", { bubbles: true, detail })
              : new KeyboardEvent("keydown", { key: event, bubbles: true }));
          send(1);
          await new Promise((resolve) => setTimeout(resolve, 150));
          send(2);
        }""",
        [control, event],
    )


@pytest.mark.parametrize("event", ["click", "1", "Enter", "ArrowRight"])
def test_a_second_press_does_not_answer_the_next_text(event, page, start):
    app = start(task="multi_label" if event == "Enter" else None)
    press(page, "Shift")
    press_twice(page, "[role=option]" if event == "click" else "[role=combobox]", event)
    expect(page.locator(".last")).not_to_be_empty()
    look(page)
    assert len(app.project.answers) == 1
    press(page, "ArrowRight")
    expect(page.locator(".last")).to_have_text("Skipped")


def test_a_second_confirm_saves_nothing_and_a_rejection_holds(page, serve):
    app = serve(rows(30))
    app.wait_for_model()
    page.goto(app.url)
    show(page, "sure")
    name = page.get_by_role("checkbox").nth(2).get_attribute("aria-label")
    rejected = page.get_by_label(name, exact=True)
    rejected.uncheck()
    click(page, "Next")
    expect(rejected).to_have_count(0)
    click(page, "Previous")
    expect(rejected).not_to_be_checked()
    page.reload()
    show(page, "sure")
    expect(rejected).not_to_be_checked()

    expect(page.get_by_role("button", name="Confirm 19 rows")).to_be_enabled()
    press_twice(page, "main .primary", "click")
    expect(page.get_by_text("Saved 19 answers")).to_be_in_viewport()
    expect(page.get_by_role("button", name="Confirm")).to_be_enabled()
    expect(rejected).to_have_count(0)
    assert len(labels_of(app)) == 49


def test_a_class_that_is_a_digit_has_that_key(page, start):
    app = start("0,1,2")
    for done, digit in enumerate("102", 1):
        text = text_of(page)
        press(page, digit)
        expect_answered(page, done)
        assert str(labels_of(app)[text]) == digit


def test_longer_numbers_are_typed(page, start):
    app = start("1,2,12")
    page.keyboard.type("12")
    press(page, "Enter")
    expect_answered(page, 1)
    assert list(map(str, labels_of(app).values())) == ["12"]


def test_a_merge_and_a_restart_move_no_key(page, start):
    start()
    merge(page, "food", "weather")
    assert keys_of(page) == {"sport": "2", "weather": "3"}
    start()
    assert keys_of(page) == {"sport": "2", "weather": "3"}


def test_a_slip_makes_no_class_and_one_that_was_made_can_be_deleted(page, start):
    app = start()
    first = text_of(page)
    for slip in ("7", "fodo"):
        page.keyboard.type(slip)
        press(page, "Enter")
    look(page)
    assert (len(app.project.classes), labels_of(app)) == (3, {})
    press(page, "Shift+Enter")
    expect(page.locator(".last")).to_have_text("Saved: fodo")

    edit_class(page, "fodo")
    page.once("dialog", lambda asked: asked.accept())
    click(page, "Delete")
    expect_answered(page, 0)
    close_dialog(page)
    expect(page.locator("main .text")).to_have_text(first)
    page.keyboard.type("foo")
    press(page, "Enter")  # which must not open the dialog again
    expect(page.locator(".last")).to_have_text("Saved: food")


def test_letters_typed_during_a_save_are_kept(page, start):
    start()
    held = []
    page.route("**/api/answers/*", lambda route: held.append(route))
    page.keyboard.type("foo")
    press(page, "Enter")
    page.keyboard.type("spo")
    look(page)
    held[0].continue_()
    expect(page.locator(".last")).to_have_text("Saved: food")
    expect(page.get_by_role("combobox")).to_have_value("spo")


def test_typing_never_unticks_and_undo_brings_the_persons_ticks_back(page, start):
    app = start(task="multi_label")
    first = text_of(page)
    for name in ("sport", "weather", "sport"):
        page.keyboard.type(name)
        press(page, "Enter")
    press(page, "Enter")
    expect_answered(page, 1)
    assert labels_of(app) == {first: ["sport", "weather"]}
    press(page, "ArrowLeft")
    expect(page.locator(".last")).to_have_text("Undone")
    expect(page.locator("[aria-selected=true] bdi")).to_have_text(["sport", "weather"])


def test_undo_takes_back_the_latest_change_and_says_which(page, start):
    app = start()
    first = text_of(page)
    answer(page, ["food"], multi_label=False)
    expect_answered(page, 1)
    show(page, "answered")
    page.locator("tbody button").click()
    press(page, "2")
    expect(page.locator("tbody button")).to_have_text("sport")
    page.get_by_role("link", name="Label").click()
    press(page, "ArrowLeft")
    expect(page.locator(".last")).to_contain_text("Undone in Review")
    press(page, "ArrowRight")
    expect(page.locator(".last")).to_have_text("Skipped")
    assert labels_of(app) == {first: "food"}


def test_an_answer_that_another_tab_changed_is_not_said_to_be_undone(page, start):
    app = start()
    answer(page, ["food"], multi_label=False)
    expect_answered(page, 1)
    [(row, before)] = app.project.labelled().items()
    change = [{"row": row, "classes": [2], "seen": before, "picked": "in review"}]
    page.request.put(app.url.replace("/?", "/api/answers/other?"), data=change)
    press(page, "ArrowLeft")
    expect(page.locator(".last")).to_contain_text("Nothing was undone")
    assert list(labels_of(app).values()) == ["sport"]


def test_a_reload_shows_the_text_that_was_left(page, serve):
    app = serve(rows(12), NAMES)
    app.wait_for_model()
    page.goto(app.url)
    left = text_of(page)
    app.picker._queue = app.picker._queue[1:]  # as a refit would
    page.reload()
    assert text_of(page) == left


@pytest.mark.parametrize("lost", [1, 3])
def test_a_lost_reply_is_not_called_unsaved(lost, page, start):
    app = start()
    first = text_of(page)
    page.route("**/api/answers/*", lambda route: (route.fetch(), route.abort()), times=lost)
    press(page, "1")
    if lost == 3:
        expect(page.locator("#alert")).to_contain_text("may or may not be saved")
        press(page, "1")
    expect(page.locator(".last")).to_have_text("Saved: food")
    assert labels_of(app) == {first: "food"}
    press(page, "ArrowLeft")
    expect_answered(page, 0)


def test_conflicting_labels_of_a_repeated_text_are_shown(page, start):
    data = rows(6)
    app = start(data=[*data, data[0] | {"label": "sport"}])
    click(page, "Settle them")
    click(page, "food / sport")
    press(page, "3")
    expect(page.locator("#notices")).to_be_empty()
    assert labels_of(app)[data[0]["text"]] == "weather"


def test_a_long_text_can_be_read_to_its_end_and_in_its_direction(page, start):
    start(data=[{"text": f"@user {'مرحبا بالعالم ' * 2000}{i} end"} for i in range(3)])
    expect(page.locator("main .text")).to_have_attribute("dir", "rtl")
    click(page, "more characters")
    expect(page.locator("main .text")).to_contain_text(" end")


def test_search_reads_every_column_and_says_what_the_view_hides(page, start):
    data = [row | {"city": "Zürich" if i in (0, 50) else "Bern"} for i, row in enumerate(rows(6))]
    start(data=data)
    show(page, "answered")
    page.get_by_label("Search").fill("zurich")
    expect(page.locator("tbody tr")).to_have_count(1)
    click(page, "Show 1 more matching row")
    expect(page.locator("tbody tr")).to_have_count(2)


def test_every_tab_fits_a_phone(page, start):
    page.set_viewport_size({"width": 320, "height": 568})
    start()
    expect(page.get_by_role("link", name="Finish")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize(
    ("names", "typed", "meant"),
    [("-1,0,1", "1", "1"), ("-1,0,1", "-1", "-1"), ("{} stars", "3", "3 stars")],
)
def test_a_typed_number_gives_the_class_of_that_number(names, typed, meant, page, start):
    app = start(",".join(dict.fromkeys(map(names.format, range(11)))))
    page.keyboard.type(typed)
    press(page, "Enter")
    expect_answered(page, 1)
    assert list(map(str, labels_of(app).values())) == [meant]


def test_the_enter_that_closes_a_dialog_answers_nothing_if_it_comes_twice(page, start):
    app = start(task="multi_label")
    click(page, "Classes")
    look(page)
    page.evaluate(
        """() => new Promise((resolve) => {
          const enter = () => document.querySelector("[role=combobox]").dispatchEvent(
            new KeyboardEvent("keydown", { key: "Enter", bubbles: true }));
          document.addEventListener("dialogclosed", () => resolve(enter()));
          document.querySelector("dialog").close();
        })"""
    )
    look(page)
    assert not app.project.answers


def test_a_correction_after_a_lost_reply_stands(page, start):
    app = start()
    first = text_of(page)
    page.route("**/api/answers/*", lambda route: (route.fetch(), route.abort()), times=3)
    press(page, "1")
    expect(page.locator("#alert")).to_contain_text("may or may not be saved")
    show(page, "answered")
    page.locator("tbody button").first.click()
    press(page, "2")
    expect(page.locator("main").get_by_text("Saved 1 answer")).to_be_visible()
    assert labels_of(app) == {first: "sport"}
