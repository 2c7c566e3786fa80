// Every row, with a person's answer and the model's guess in columns of their own.

import {
  actions,
  button,
  count,
  dialog,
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
import { changes, guarded, namesOf, request, state } from "./server.js";

const VIEWS = {
  answered: ["Answered", "No answer yet. Start on the Label screen."],
  doubted: [
    "Answers that the model doubts",
    "The model doubts no answer, or has too few to judge.",
  ],
  sure: ["Sure guesses to confirm", "The model is not yet sure of any unanswered row."],
  unanswered: ["Not answered", "Every row has an answer."],
  skipped: ["Skipped", "You have skipped nothing."],
  all: ["All rows", "There are no rows."],
};
const MAX_LISTED_CHARACTERS = 400;
const filter = { view: "answered", search: "", label: "", page: 0 };

export async function reviewScreen(main, signal) {
  const results = html("div", {}, empty("Loading…"));
  const notice = actions();
  let latest = 0;
  let isBare = false;

  function filterField(label, name, tag, properties, ...children) {
    const oninput = (event) => load({ [name]: event.target.value, page: 0 });
    const control = html(tag, { oninput, ...properties }, children);
    control.value = filter[name];
    return field(label, control);
  }

  function controls() {
    if (!state.classes.some((one) => String(one.id) === filter.label)) filter.label = "";
    const views = Object.entries(VIEWS).map(([value, [name]]) => html("option", { value }, name));
    const classes = state.classes.map((one) => html("option", { value: one.id }, one.name));
    return [
      filterField("Show", "view", "select", {}, views),
      filterField("Class", "label", "select", {}, html("option", { value: "" }, "Any"), classes),
      filterField("Search", "search", "input", { type: "search", dir: "auto" }),
    ];
  }

  async function load(change = {}, focus = null) {
    const turn = ++latest;
    const given = Object.entries(Object.assign(filter, change)).filter(([, value]) => value !== "");
    results.ariaBusy = true;
    const found = await request("GET", `rows?${new URLSearchParams(given)}`).catch((error) =>
      warn(error.message),
    );
    if (turn !== latest) return;
    results.ariaBusy = false;
    if (!found) return;
    filter.page = found.page;
    isBare = !found.total;
    const nothing = filter.search || filter.label ? "No row matches." : VIEWS[filter.view][1];
    fill(results, isBare ? empty(nothing) : table(found));
    if ("page" in change) speak(count(found.total, "row"));
    if (focus)
      (
        results.querySelector(`${focus}:enabled`) ?? results.querySelector("button:enabled")
      )?.focus();
  }

  function table({ rows, total, page, pageSize }) {
    const isSure = filter.view === "sure";
    const ticked = new Set(rows.filter((row) => row.guess));
    const tick = (row) =>
      html("input", {
        type: "checkbox",
        checked: true,
        "aria-label": `Confirm row ${row.number}`,
        onchange: (event) => {
          ticked[event.target.checked ? "add" : "delete"](row);
          fill(confirm, `Confirm ${count(ticked.size, "row")}`).disabled = !ticked.size;
        },
      });
    const answers = () => [...ticked].map((row) => [row, row.guess.chosen]);
    const confirm = button(
      `Confirm ${count(ticked.size, "row")}`,
      () => save(answers(), ".primary"),
      { class: "primary" },
    );
    const line = (row) =>
      html(
        "tr",
        {},
        html("td", { class: "number" }, html("label", {}, isSure && tick(row), row.number || "")),
        html(
          "td",
          { class: "quote", dir: "auto" },
          row.text.slice(0, MAX_LISTED_CHARACTERS),
          row.text.length > MAX_LISTED_CHARACTERS && "…",
        ),
        html(
          "td",
          { class: "guess", "data-name": "Model's guess" },
          row.guess && [
            html("bdi", {}, namesOf(row.guess.chosen)),
            ` ${percent(row.guess.confidence)}`,
          ],
        ),
        html(
          "td",
          { "data-name": "Your answer" },
          button(
            row.answer ? namesOf(row.answer) : row.skipped ? "Skipped" : "Answer",
            () => edit(row),
            {
              class: row.answer && "answer",
              "data-row": row.id,
              "aria-description": `Change the answer for row ${row.number}`,
            },
          ),
        ),
      );
    const names = ["Row", "Text", "Model's guess", "Your answer"];
    const headings = names.map((name) => html("th", { scope: "col" }, name));
    const head = html("thead", {}, html("tr", {}, headings));
    const end = page * pageSize + rows.length;
    const range = `${page * pageSize + 1} to ${end} of ${count(total, "row")}`;
    const turn = (name, step, disabled) =>
      button(name, () => load({ page: page + step }, `.${name}`), { class: name, disabled });
    return [
      isSure &&
        muted(
          "Read each, untick the wrong ones, and confirm. They become your answers, and stay out of the estimate.",
        ),
      html("table", { class: "rows" }, head, html("tbody", {}, rows.map(line))),
      actions(
        isSure && confirm,
        turn("Previous", -1, page === 0),
        turn("Next", 1, end >= total),
        html("span", { class: "muted" }, range),
      ),
    ];
  }

  const save = guarded(async (answers, focus) => {
    const given = answers.map(([row, classes]) => ({
      row: row.id,
      classes,
      picked: "in review",
      seen: row.answer,
    }));
    const { action, saved } = await request("POST", "answers", given);
    const undo = guarded(async () => {
      await request("DELETE", `answers/${action}`);
      fill(notice);
      await load({}, "button");
    });
    document.querySelector("dialog")?.close();
    let message = `Saved ${count(saved, "answer")}.`;
    if (saved < given.length) message += " Another tab had answered the rest.";
    fill(notice, html("span", {}, message), button("Undo", undo));
    speak(message);
    await load({}, focus);
  });

  function edit(row) {
    const answer = (ids) => save([[row, ids]], `[data-row="${row.id}"]`);
    const classes = picker(answer);
    const box = dialog(
      `Row ${row.number}`,
      html("p", { class: "text", dir: "auto" }, row.text, row.hidden > 0 && "…"),
      classes.element,
      row.answer && button("Remove my answer", () => answer(null)),
    );
    box.addEventListener("keydown", (event) => {
      if (!isForeign(event) && classes.press(event)) event.preventDefault();
    });
    classes.show(row.guess?.ranked, row.answer ?? row.guess?.chosen);
    classes.input.focus();
  }

  const filters = html("div", { class: "filters" }, controls());
  fill(main, html("h1", { class: "unseen" }, "Review"), filters, notice, results);
  const names = (classes) => JSON.stringify(classes.map((one) => one.name));
  changes.addEventListener(
    "change",
    ({ detail }) => {
      const isRenamed = names(detail.classes) !== names(state.classes);
      if (isRenamed) fill(filters, controls());
      // Rows never move under a reader, but an empty list fills once the model has something.
      if (isRenamed || (isBare && detail.fitted !== state.fitted)) load();
    },
    { signal },
  );
  await load();
}
