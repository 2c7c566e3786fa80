// One text at a time.

import { actions, button, count, empty, fill, html, key, muted, speak } from "./dom.js";
import { isForeign, picker } from "./picker.js";
import { changes, guarded, namesOf, request, state } from "./server.js";

const MIN_MARKED_SHARE = 0.25; // of the strongest word's weight
const MAX_SPOKEN_CHARACTERS = 400;
const UNDO = `undo ${location.search}`; // each tab undoes its own answers, even after a reload
const shown = { words: false, cells: false };

const undoable = () => JSON.parse(sessionStorage.getItem(UNDO) ?? "[]");
const setUndoable = (stack) => sessionStorage.setItem(UNDO, JSON.stringify(stack.slice(-200)));

export async function labelScreen(main, signal) {
  let question = null;
  const step = guarded((work) => work()); // one at a time, so that no answer lands on an unseen text
  const classes = picker((ids) => step(() => save(ids, question.picked)));
  const skip = () => question && step(() => save(null, "skipped"));
  const [heading, text, cells, last] = ["div", "div", "dl", "span"].map((tag) => html(tag));
  heading.className = "spread muted";
  Object.assign(text, {
    className: "text",
    dir: "auto",
    tabIndex: 0,
    ariaLabel: "Text",
    role: "article",
  });
  last.className = "muted last";

  const undo = () =>
    step(async () => {
      const stack = undoable();
      if (!stack.length) return;
      const [action, picked] = stack.pop();
      const reply = await request("DELETE", `answers/${action}?${new URLSearchParams({ picked })}`);
      setUndoable(stack);
      show(reply.question, "Undone");
    });
  const undoButton = button([key("←"), "Undo"], undo, { "aria-keyshortcuts": "ArrowLeft" });
  const toggles = {
    words: button([key("?"), "Key words"], () => toggle("words"), { "aria-keyshortcuts": "?" }),
    cells: button([key("."), "Other columns"], () => toggle("cells"), { "aria-keyshortcuts": "." }),
  };
  const card = html("section", { class: "card" }, heading, text, cells);
  const skipButton = button([key("→"), "Skip"], skip, { "aria-keyshortcuts": "ArrowRight" });
  const controls = actions(undoButton, skipButton, toggles.words, toggles.cells, last);
  const done = empty(
    "Nothing is left to label. Skipped rows are under Review, and Finish trains the model.",
  );

  async function save(ids, picked) {
    const reply = await request("POST", "answers", [
      { row: question.id, classes: ids, picked, seen: question.answer },
    ]);
    if (!reply.saved)
      return show(reply.question, "Another tab had answered that, and its answer stands");
    setUndoable([...undoable(), [reply.action, question.picked]]);
    show(reply.question, ids ? `Saved: ${namesOf(ids)}` : "Skipped");
  }

  function show(next, outcome = "") {
    question = next;
    fill(last, outcome);
    undoButton.disabled = !undoable().length;
    done.hidden = Boolean(question);
    for (const part of [card, classes.element, skipButton, ...Object.values(toggles)]) {
      part.hidden = !question;
    }
    if (!question) return speak(`${outcome}. ${done.textContent}`);
    const { guess, picked, number } = question;
    const why =
      picked === "at random"
        ? "Picked at random, for a fair estimate. No guess is shown."
        : guess
          ? "Picked by the model. Its guesses are below."
          : "Picked by the model, which needs more classes or answers to guess.";
    fill(heading, html("span", {}, why), number > 0 && html("span", {}, `Row ${number}`));
    classes.show(guess?.ranked, guess?.chosen);
    drawDetails();
    text.scrollTop = 0;
    if (matchMedia("(pointer: fine)").matches) classes.input.focus({ preventScroll: true });
    const guessed = guess ? `. The model's guess: ${namesOf(guess.chosen)}` : "";
    speak(`${outcome}. ${question.text.slice(0, MAX_SPOKEN_CHARACTERS)}${guessed}`);
  }

  function toggle(name) {
    shown[name] = !shown[name];
    drawDetails();
  }

  async function drawDetails() {
    const asked = question;
    const rest = asked.hidden > 0 && muted(`… and ${count(asked.hidden, "more character")}.`);
    for (const name in toggles) toggles[name].ariaPressed = shown[name];
    toggles.words.disabled = !asked.guess;
    toggles.cells.disabled = !asked.cells.length;
    cells.hidden = !(shown.cells && asked.cells.length);
    fill(
      cells,
      asked.cells.map(([name, x]) => [html("dt", {}, name), html("dd", { dir: "auto" }, x)]),
    );
    fill(text, asked.text, rest);
    text.ariaBusy = shown.words && Boolean(asked.guess);
    if (!(shown.words && asked.guess)) return;
    const words = await request("GET", `rows/${asked.id}/words`).catch(() => []);
    if (asked !== question || !shown.words) return;
    fill(text, marked(asked.text, words), rest);
    text.ariaBusy = false;
  }

  function press(event) {
    if (document.querySelector("dialog") || isForeign(event)) return;
    const keys = { ArrowLeft: undo };
    if (question)
      Object.assign(keys, {
        ArrowRight: skip,
        "?": () => toggle("words"),
        ".": () => toggle("cells"),
      });
    const scrollsText = event.target === text && ["ArrowUp", "ArrowDown", " "].includes(event.key);
    if (keys[event.key] && !classes.input.value) {
      if (!event.repeat) keys[event.key]();
    } else if (!question || scrollsText || !classes.press(event)) return;
    event.preventDefault();
  }

  const first = await request("GET", "question");
  if (signal.aborted) return;
  fill(main, html("h1", { class: "unseen" }, "Label"), card, done, controls, classes.element);
  show(first.question);
  document.addEventListener("keydown", press, { signal });
  const named = (classes) => JSON.stringify(classes.map(({ rows, ...rest }) => rest));
  changes.addEventListener(
    "change",
    ({ detail }) => named(detail.classes) !== named(state.classes) && classes.refresh(),
    { signal },
  );
}

function marked(text, words) {
  const letters = [...text]; // the server counts characters, not UTF-16 units
  const strongest = Math.max(...words.map((word) => word.weight));
  const parts = [];
  let done = 0;
  for (const { start, end, weight } of words) {
    if (weight <= 0 || weight < MIN_MARKED_SHARE * strongest) continue;
    parts.push(
      letters.slice(done, start).join(""),
      html("mark", {}, letters.slice(start, end).join("")),
    );
    done = end;
  }
  return [...parts, letters.slice(done).join("")];
}
