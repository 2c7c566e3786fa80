"""What the page says of the model is true, and its path leads from no classes to a measured one."""

import json
import re

from playwright.sync_api import expect

from hf_cat.labelling.advice import Advice
from hf_cat.labelling.wording import for_page
from recipes.labelling.browser import answer
from recipes.tiny import toy_rows
from tests.discovery.test_discover import texts_about
from tests.labelling.pages import (
    NAMES,
    TOY,
    TRUTH,
    click,
    close_dialog,
    downloaded,
    edit_class,
    expect_answered,
    labels_of,
    look,
    merge,
    press,
    rows,
    rows_in,
    show,
    text_of,
)

ABOUT = texts_about(["food", "sport", "weather"], 40)
SLOW = 180_000  # milliseconds, for another process to import torch and run


def test_progress_shows_the_estimate_only_while_its_answers_stand(page, serve):
    data = [
        row | {"how_picked": "at random" if i < 30 else "by the model"}
        for i, row in enumerate(rows(40))
    ]
    app = serve(data)
    app.wait_for_model()
    page.goto(app.url + "#progress")
    estimate = app.picker.advice.fitted.result.estimate
    expect(page.locator(".figure")).to_have_text(f"{estimate.metrics['accuracy']:.1%}")
    show(page, "all")
    page.locator("tbody button").first.click()
    look(page)
    click(page, "Remove my answer")
    expect_answered(page, 39)
    page.get_by_role("link", name="Progress").click()
    expect(page.locator("main")).to_contain_text("needs 1 more random row")
    expect(page.locator(".figure")).to_have_count(0)


def test_a_run_of_random_texts_narrows_the_interval(page, serve):
    app = serve(rows(30))
    app.wait_for_model()
    page.goto(app.url + "#progress")
    page.get_by_role("link", name="How good is it?").click()
    expect(page.locator(".figure")).to_be_visible()
    for done in range(31, 51):
        expect(page.get_by_text("Picked at random")).to_be_visible()
        answer(page, [TRUTH[text_of(page)]], multi_label=False)
        expect_answered(page, done)
    expect(page.get_by_role("button", name="Label 20 more")).to_be_visible()
    app.wait_for_model()
    assert len(app.picker.advice.estimate.data) == 50
    page.wait_for_function(
        "((a, b) => parseFloat(b.style.width) < parseFloat(a.style.width))"
        "(...document.querySelectorAll('.track span'))"
    )


def test_an_unused_class_with_a_number_for_a_name_leaves_the_guesses_on(page, serve):
    app = serve(rows(12), f"{NAMES},404")
    app.wait_for_model()
    page.goto(app.url)
    expect(page.locator(".score").first).to_be_visible()


def test_the_model_goes_on_after_a_refit_has_failed(page, serve, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Advice, "of", lambda *_: 1 / 0)
        app = serve(rows(12))
        page.goto(app.url)
        expect(page.locator("#problem")).to_contain_text("will try again")
    press(page, "1")
    expect(page.locator("#problem")).to_be_empty()
    assert app.picker.advice


def test_advice_for_a_terminal_is_left_out():
    said = "Error: No row has the label 'a'. Give it a description, in a YAML file for --labels."
    assert for_page(said) == "No row has the label 'a'."


def test_a_doubt_can_be_dismissed_for_good(page, serve):
    data = rows(60)
    data[0]["label"] = "sport"
    for is_doubted in (True, False):
        app = serve(data)
        app.wait_for_model()
        page.goto(app.url)
        show(page, "doubted")
        row = page.get_by_role("row").filter(has_text=data[0]["text"])
        if is_doubted:
            look(page)
            row.get_by_role("button", name="It is right").click()
        expect(row).to_have_count(0)


def test_the_class_filter_finds_every_label_of_a_guess(page, serve):
    toy = toy_rows(200, "multi_label")
    truth = dict(zip(toy.inputs, toy.labels, strict=True))
    data = [{"text": x, "label": y if i < 100 else None} for i, (x, y) in enumerate(truth.items())]
    app = serve(data)
    app.wait_for_model()
    page.goto(app.url)
    show(page, "unanswered")
    page.locator(".filters select").nth(1).select_option(label="sport")
    guesses = app.picker.advice.guesses(list(truth)[100:])
    assert sum(len(one.chosen) > 1 for one in guesses) > 10
    expect(page.locator("main")).to_contain_text(f"of {sum(2 in x.chosen for x in guesses)} rows")


def test_with_no_classes_it_proposes_groups_to_rename_merge_and_drop(page, serve):
    app = serve([{"text": text} for text in ABOUT])
    page.goto(app.url)
    expect(page.locator(".groups li")).to_have_count(6)
    for group in page.locator(".groups li").all():
        topic = ABOUT[group.locator("p[dir]").first.text_content()]
        group.get_by_role("combobox").fill(topic)
        group.get_by_role("checkbox").set_checked(topic != "weather")
    click(page, "Use 2 classes")
    expect(page.get_by_role("option")).to_have_count(2)
    assert {one.name for one in app.project.classes.values()} == {"food", "sport"}
    assert all(one.model_labelled for one in app.project.classes.values())
    assert labels_of(app) == {}


def test_it_points_out_a_group_that_fits_no_class(page, serve):
    known = texts_about(["food", "sport"], 50, seed=1)
    app = serve(
        [*({"text": x, "label": y} for x, y in known.items()), *({"text": x} for x in ABOUT)]
    )
    page.goto(app.url)
    click(page, "Look at them")
    assert {ABOUT[x] for x in page.locator("dialog p[dir]").all_text_contents()} == {"weather"}
    page.get_by_label("Name of group 1").fill("weather")
    click(page, "Add this class")
    expect(page.get_by_role("option")).to_have_count(3)


def test_a_split_class_is_asked_about_again_before_any_estimate(page, serve):
    outdoors = list(ABOUT)[60:100:4]
    labels = dict.fromkeys(list(ABOUT)[:30], "food") | dict.fromkeys(outdoors, "outdoors")
    app = serve([{"text": text, "label": labels.get(text)} for text in ABOUT])
    app.wait_for_model()
    page.goto(app.url)
    edit_class(page, "outdoors")
    click(page, "Split")
    page.locator(".groups li").first.wait_for()
    for group in page.locator(".groups li").all():
        group.get_by_role("combobox").fill(ABOUT[group.locator("p[dir]").first.text_content()])
    click(page, "Split into 2")
    expect_answered(page, 30)
    close_dialog(page)
    expect(page.get_by_text("10 such texts to go")).to_be_visible()
    for done in range(31, 41):
        assert not any(x.can_score for x in app.project.corpus([]).labelled.provenance)
        assert text_of(page) in outdoors
        answer(page, [ABOUT[text_of(page)]], multi_label=False)
        expect_answered(page, done)
    assert all(x.can_score for x in app.project.corpus([]).labelled.provenance)


def test_a_models_answers_stay_apart_and_the_doubted_ones_come_first(page, serve, save):
    texts = list(TRUTH)
    wrong = {text: "sport" if TRUTH[text] == "food" else "food" for text in texts[:8]}
    given = (f"{x},by the model,model: big,{wrong.get(x, TRUTH[x])}" for x in texts[:100])
    answers = save("\n".join(["text,how_picked,labelled_by,label", *given]), "answers.csv")
    app = serve([{"id": i, "text": text} for i, text in enumerate(texts)], more=[answers])
    app.wait_for_model()
    page.goto(app.url)
    expect_answered(page, 0)
    asked = text_of(page)
    expect(page.get_by_text(f"big answered “{wrong[asked]}”")).to_be_visible()
    expect(page.get_by_text(f"Row {texts.index(asked) + 1}", exact=True)).to_be_visible()
    answer(page, [TRUTH[asked]], multi_label=False)
    expect_answered(page, 1)
    show(page, "model")
    expect(page.locator("main")).to_contain_text("of 99 rows")
    serve.stop()
    assert [(x["text"], x["label"]) for x in rows_in(app.output)] == [(asked, TRUTH[asked])]


def test_finishing(page, serve, save):
    data = rows(100)
    data[5]["label"] = "sport" if data[5]["label"] != "sport" else "food"
    lines = (f"{x['id']},{x['text']},{x['label'] or ''}" for x in data)
    app = serve(save("\n".join(["id,text,label", ",,", *lines])))
    other = page.context.new_page()
    for tab in (page, other):
        tab.goto(app.url + "#finish")
    click(page, "Train the model")
    expect(other.get_by_role("progressbar")).to_be_visible()
    click(page, "Cancel")
    expect(page.locator(".warning")).to_contain_text("Nothing was replaced")
    click(page, "Train the model")
    expect(other.locator("main")).to_contain_text("Trained on 100 labelled rows", timeout=SLOW)
    folder = app.project.store.path.parent
    printed = json.loads((folder / "train.json").read_text())
    expect(page.locator(".figure")).to_have_text(f"{printed['metrics']['accuracy']:.1%}")
    expect(page.get_by_role("row", name="food")).to_contain_text(
        re.compile(r"3\d\.\d%.* to "), timeout=SLOW
    )

    assert page.request.delete(app.url.replace("/?", "/api/finish/train?")).ok  # a late Cancel
    expect(page.locator(".warning")).to_contain_text("too late to stop")

    page.get_by_label("A text to classify").fill(TOY.inputs[0])
    page.keyboard.press("Enter")
    expect(page.locator("main p[aria-live] strong")).to_have_text(TOY.labels[0])
    with page.expect_popup() as opening:
        page.get_by_role("link", name="Open its report").click()
    mistake = opening.value.get_by_role("row").filter(has_text=data[5]["text"])
    expect(mistake.locator("td").first).to_have_text("8")  # after the header and a blank row

    page.get_by_label("Wanted precision").select_option("0.8")
    expect(page.locator("pre")).to_contain_text(
        f"--min-confidence {printed['thresholds']['0.8']['min_confidence']}"
    )
    click(page, "Predict every row")
    page.get_by_role("link", name="with predictions").wait_for(timeout=SLOW)
    every = downloaded(page, "with predictions")
    assert [x["label"] or None for x in every] == [x["label"] for x in data]

    merge(page, "sport", "food")
    expect(other.locator(".warning").first).to_contain_text("still answers “sport”")
    expect(page.get_by_role("link", name="with predictions")).to_have_count(0)
    expect(page.get_by_role("button", name="Predict every row")).to_be_disabled()


def test_a_late_cancel_says_that_the_model_was_replaced(page, serve):
    app = serve(rows(12))
    page.goto(app.url + "#finish")
    click(page, "Train the model")
    config = app.project.store.path.parent / "model/config.json"
    expect(page.get_by_role("progressbar")).to_be_visible()
    config.parent.mkdir()
    config.write_text("{}")  # as if the process had just saved it
    click(page, "Cancel")
    expect(page.locator(".warning")).to_contain_text("too late to stop")
