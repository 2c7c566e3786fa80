// Every row, with a person's answer and the model's guess in columns of their own.

import { canUndo, NOT_UNDONE, save, undo } from "./answers.js";
import { attention } from "./attention.js";
import {
  actions,
  button,
  count,
  dialog,
  directionOf,
  empty,
  field,
  fill,
  html,
  muted,
  percent,
  speak,
  warn,
} from "./dom.js";
import { isForeign, picker } from "./picker.js";
import { changes, classesDiffer, guarded, namesOf, request, state, withQuery } from "./server.js";
import { showText } from "./text.js";

const VIEWS = {
  answered: ["Answered", "No answer yet. Start on the Label screen."],
  doubted: [
    "Answers that the model doubts",
    "The model doubts no answer, or has too few to judge.",
  ],
  sure: ["Sure guesses to confirm", "The model is not yet sure of any unanswered row."],
  conflicts: ["Repeats with different labels", "No repeated text has two labels."],
  model: ["Labelled by a model", "No row has only a model's label."],
  unanswered: ["Not answered", "Every row has an answer."],
  skipped: ["Skipped", "You have skipped nothing."],
  all: ["All rows", "There are no rows."],
};
const CAUTION =
  "Change only what is really wrong: agreeing with the model raises its estimate, not its accuracy.";
const MAX_LISTED_CHARACTERS = 400;
const MIN_READING_MILLISECONDS = 1500; // before a list can be confirmed
const filter = { view: "answered", search: "", label: "", page: 0 };

export function openView(view) {
  Object.assign(filter, { view, search: "", label: "", page: 0 });
  if (location.hash === "#review") dispatchEvent(new Event("hashchange"));
  location.hash = "#review";
}

export async function reviewScreen(main, signal) {
  const results = html("div", {}, empty("Loading…"));
  const notice = html("div", { class: "actions pinned" });
  const watch = attention();
  let latest = 0;
  let isBare = false;
  let marking = Promise.resolve();

  // In order, and before the list is asked for again.
  const mark = (kind, rows, on = true) => {
    const sent = marking.then(() =>
      request(
        "PUT",
        withQuery(`marks/${kind}`, { on }),
        rows.map((row) => row.id),
      ),
    );
    marking = sent.catch((error) => warn(error.message));
    return sent;
  };

  function filterField(label, name, tag, properties, ...children) {
    const oninput = (event) => load({ [name]: event.target.value, page: 0 });
    const control = html(tag, { oninput, ...properties }, children);
    control.value = filter[name];
    return field(label, control);
  }

  function controls() {
    if (!state.classes.some((one) => String(one.id) === filter.label)) filter.label = "";
    const isEmpty = { conflicts: !state.conflicts, model: !state.modelLabelled };
    const views = Object.entries(VIEWS)
      .filter(([value]) => !isEmpty[value] || value === filter.view)
      .map(([value, [name]]) => html("option", { value }, name));
    const classes = state.classes.map((one) => html("option", { value: one.id }, one.name));
    return [
      filterField("Show", "view", "select", {}, views),
      filterField("Class", "label", "select", {}, html("option", { value: "" }, "Any"), classes),
      filterField("Search", "search", "input", { type: "search", dir: "auto" }),
    ];
  }

  async function load(change = {}, focus = null) {
    const turn = ++latest;
    Object.assign(filter, change);
    results.ariaBusy = true;
    await marking;
    const found = await request("GET", withQuery("rows", filter)).catch((error) =>
      warn(error.message),
    );
    if (turn !== latest) return;
    results.ariaBusy = false;
    if (!found) return;
    filter.page = found.page;
    isBare = !found.total;
    const nothing = filter.search || filter.label ? "No row matches." : VIEWS[filter.view][1];
    const caution = filter.view === "doubted" && !isBare && muted(CAUTION);
    fill(results, hint(found.elsewhere), caution, isBare ? empty(nothing) : table(found));
    watch.shown();
    if ("page" in change) {
      speak(count(found.total, "row"));
      main.scrollTop = 0;
    }
    if (focus)
      (results.querySelector(focus) ?? results.querySelector("table"))?.focus({
        preventScroll: true,
      });
  }

  function hint(elsewhere) {
    const widen = () => {
      Object.assign(filter, { view: "all", label: "" });
      fill(filters, controls());
      load({ page: 0 }, "table");
    };
    return (
      elsewhere > 0 && html("p", {}, button(`Show ${count(elsewhere, "more matching row")}`, widen))
    );
  }

  // The Confirm button, and a function that gives each row's box.
  function confirming(rows) {
    const ticked = () => rows.filter((row) => row.guess && !row.isUnticked);
    let isRead = false;
    const draw = () => {
      fill(confirm, `Confirm ${count(ticked().length, "row")}`).disabled = !(
        isRead && ticked().length
      );
    };
    const send = guarded(async () => {
      await mark(
        "rejected",
        rows.filter((row) => row.isUnticked),
      );
      await answer(
        ticked().map((row) => [row, row.guess.chosen]),
        { page: filter.page },
        "table",
      );
    });
    const confirm = button("", () => isRead && send(), { class: "primary" });
    setTimeout(() => {
      isRead = true;
      draw();
    }, MIN_READING_MILLISECONDS);
    draw();
    const box = (row) =>
      html("input", {
        type: "checkbox",
        checked: !row.isUnticked,
        "aria-label": `Confirm row ${row.number}`,
        onclick: (event) => event.detail > 1 && event.preventDefault(),
        onchange: (event) => {
          row.isUnticked = !event.target.checked;
          mark("unticked", [row], row.isUnticked).catch(() => {});
          draw();
        },
      });
    return { confirm, box };
  }

  const dismiss = guarded(async (row) => {
    await mark("not doubted", [row]);
    await load({}, "table");
  });

  function line(row, box) {
    const { guess, byModel, conflict, text } = row;
    const own = conflict ? conflict.map(namesOf).join(" / ") : row.answer && namesOf(row.answer);
    const cell = (name, content, properties) =>
      html("td", { "data-name": name, ...properties }, content);
    return html(
      "tr",
      {},
      html("td", { class: "number" }, html("label", {}, box?.(row), row.number || "")),
      html(
        "td",
        { class: "quote", dir: directionOf(text) },
        text.slice(0, MAX_LISTED_CHARACTERS),
        text.length > MAX_LISTED_CHARACTERS && "…",
      ),
      state.modelLabelled > 0 &&
        cell("Model's label", byModel && html("bdi", {}, namesOf(byModel.classes)), {
          class: "guess",
        }),
      cell(
        "Guess",
        guess && [html("bdi", {}, namesOf(guess.chosen)), ` ${percent(guess.confidence)}`],
        { class: "guess" },
      ),
      cell("Your answer", [
        button(own || (row.skipped ? "Skipped" : "Answer"), () => edit(row), {
          class: own && "answer",
          "data-row": row.id,
          "aria-description": `Change the answer for row ${row.number}`,
        }),
        filter.view === "doubted" &&
          button("It is right", (event) => watch.allows(event) && dismiss(row)),
      ]),
    );
  }

  function table({ rows, total, page, pageSize }) {
    const { confirm, box } = filter.view === "sure" ? confirming(rows) : {};
    const names = [
      "Row",
      "Text",
      state.modelLabelled > 0 && "Model's label",
      "Guess",
      "Your answer",
    ];
    const headings = names.map((name) => name && html("th", { scope: "col" }, name));
    const body = html(
      "tbody",
      {},
      rows.map((row) => line(row, box)),
    );
    const end = page * pageSize + rows.length;
    const range = `${page * pageSize + 1} to ${end} of ${count(total, "row")}`;
    const turn = (name, step, disabled) =>
      button(name, () => load({ page: page + step }, "table"), { disabled });
    return [
      confirm &&
        muted(
          "Read each, untick the wrong ones, and confirm. They become your answers, and stay out of the estimate.",
        ),
      html(
        "table",
        { class: "rows", tabindex: -1 },
        html("thead", {}, html("tr", {}, headings)),
        body,
      ),
      actions(
        confirm,
        turn("Previous", -1, page === 0),
        turn("Next", 1, end >= total),
        html("span", { class: "muted" }, range),
      ),
    ];
  }

  function tell(message, isUndoable) {
    const undoable = attention();
    const back = guarded(async () => {
      const { undone } = await undo();
      tell(undone.length ? `Undone: ${count(undone.length, "answer")}.` : `${NOT_UNDONE}.`, false);
      await load({}, "table");
    });
    undoable.shown();
    fill(
      notice,
      html("span", {}, message),
      isUndoable && canUndo() && button("Undo", (event) => undoable.allows(event) && back()),
    );
    speak(message);
  }

  async function answer(answers, change, focus) {
    const given = answers.map(([row, classes]) => ({
      row: row.id,
      classes,
      picked: "in review",
      seen: row.answer,
    }));
    const { saved } = await save(given);
    document.querySelector("dialog")?.close();
    const done = given[0].classes
      ? `Saved ${count(saved, "answer")}.`
      : `Removed ${count(saved, "answer")}.`;
    tell(saved < given.length ? `${done} Another tab had answered the rest.` : done, saved > 0);
    await load(change, focus);
  }

  function edit(row) {
    const give = guarded((ids) => answer([[row, ids]], {}, `[data-row="${row.id}"]`));
    const classes = picker(give);
    const box = dialog(
      row.number ? `Row ${row.number}` : "A text that is not in the file",
      showText(html("div", { class: "text", tabindex: 0 }), row),
      classes.element,
      row.answer &&
        button("Remove my answer", (event) => classes.watch.allows(event) && give(null)),
    );
    box.addEventListener("keydown", (event) => {
      if (!isForeign(event) && classes.press(event)) event.preventDefault();
    });
    classes.show(row.guess?.ranked, row.answer ?? row.guess?.chosen, { isSeen: true });
    classes.input.focus();
  }

  const filters = html("div", { class: "filters" }, controls());
  fill(main, html("h1", { class: "unseen" }, "Review"), filters, results, notice);
  changes.addEventListener(
    "change",
    ({ detail }) => {
      if (classesDiffer(detail)) fill(filters, controls());
      // Rows never move under a reader, but an empty list fills once the model has something.
      if (classesDiffer(detail) || (isBare && detail.fitted !== state.fitted)) load();
    },
    { signal },
  );
  await load();
}
