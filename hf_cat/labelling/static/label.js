// One text at a time.

import { canUndo, NOT_UNDONE, save, undo } from "./answers.js";
import { actions, button, count, empty, fill, html, key, speak } from "./dom.js";
import { isForeign, picker } from "./picker.js";
import {
  changes,
  classesDiffer,
  guarded,
  memory,
  namesOf,
  request,
  state,
  withQuery,
} from "./server.js";
import { showText } from "./text.js";

const MIN_MARKED_SHARE = 0.25; // of the strongest word's weight
const MAX_SPOKEN_CHARACTERS = 400;
const shown = { words: false, cells: false };

// With a `banner` to go above them, only random texts are asked about.
export async function labelScreen(main, signal, banner = null) {
  const random = Boolean(banner);
  const remembered = random ? "random question" : "question";
  let question = null;
  // One at a time, and no key counts until the next text has been seen.
  const step = guarded(async (work) => {
    classes.watch.leaving();
    await work().finally(classes.watch.shown);
  });
  const classes = picker((ids) => step(() => answer(ids, question.picked)));
  const skip = (event) => classes.watch.allows(event) && step(() => answer(null, "skipped"));
  const ask = async (wanted) =>
    (await request("GET", withQuery("question", { random, ...wanted }))).question;
  const [heading, text, cells, last] = ["div", "div", "dl", "span"].map((tag) => html(tag));
  heading.className = "spread muted";
  Object.assign(text, {
    className: "text",
    tabIndex: 0,
    ariaLabel: "Text",
    role: "article",
  });
  last.className = "muted last";

  const takeBack = () =>
    canUndo() &&
    step(async () => {
      const { undone, picked } = await undo();
      if (!undone.length) return show(question, NOT_UNDONE);
      if (!picked)
        return show(
          question ?? (await ask()),
          `Undone in Review: ${count(undone.length, "answer")}`,
        );
      const [{ row, classes: ticks }] = undone;
      const again = await ask({ row, picked });
      show(again, "Undone", again?.id === row ? ticks : null);
    });
  const undoButton = button([key("←"), "Undo"], takeBack, { "aria-keyshortcuts": "ArrowLeft" });
  const toggles = {
    words: button([key("?"), "Key words"], () => toggle("words"), { "aria-keyshortcuts": "?" }),
    cells: button([key("."), "Other columns"], () => toggle("cells"), { "aria-keyshortcuts": "." }),
  };
  const card = html("section", { class: "card" }, heading, text, cells);
  const skipButton = button([key("→"), "Skip"], skip, { "aria-keyshortcuts": "ArrowRight" });
  const controls = actions(undoButton, skipButton, toggles.words, toggles.cells, last);
  const done = empty(
    random
      ? "No text is left that would be a fair sample of the others."
      : "Nothing is left to label. Skipped rows are under Review, and Finish trains the model.",
  );

  async function answer(ids, picked) {
    const given = [{ row: question.id, classes: ids, picked }];
    const reply = await save(given, { picked: question.picked, random });
    const saved = ids ? `Saved: ${namesOf(ids)}` : "Skipped";
    show(
      reply.question,
      reply.saved ? saved : "Another tab had answered that, and its answer stands",
    );
  }

  function show(next, outcome = "", ticks = null) {
    question = next;
    memory.set(remembered, question && { row: question.id, picked: question.picked });
    fill(last, outcome);
    undoButton.disabled = !canUndo();
    done.hidden = Boolean(question);
    for (const part of [card, classes.element, skipButton, ...Object.values(toggles)]) {
      part.hidden = !question;
    }
    if (!question) return speak(`${outcome}. ${done.textContent}`);
    const { guess, number } = question;
    fill(
      heading,
      html("span", {}, whyAsked(question)),
      number > 0 && html("span", {}, `Row ${number}`),
    );
    classes.show(guess?.ranked, ticks ?? guess?.chosen);
    drawDetails();
    text.scrollTop = 0;
    focus();
    const guessed = guess ? `. The model's guess: ${namesOf(guess.chosen)}` : "";
    speak(`${outcome}. ${question.text.slice(0, MAX_SPOKEN_CHARACTERS)}${guessed}`);
  }

  // On a touch screen, focus in the box would bring the keyboard up.
  function focus() {
    if (document.querySelector("dialog")) return;
    (matchMedia("(pointer: fine)").matches ? classes.input : text).focus({ preventScroll: true });
  }

  function toggle(name) {
    shown[name] = !shown[name];
    drawDetails();
    focus();
  }

  async function drawDetails() {
    const asked = question;
    for (const name in toggles) toggles[name].ariaPressed = shown[name];
    toggles.words.disabled = !asked.guess;
    toggles.cells.disabled = !asked.cells.length;
    cells.hidden = !(shown.cells && asked.cells.length);
    fill(
      cells,
      asked.cells.map(([name, x]) => [html("dt", {}, name), html("dd", { dir: "auto" }, x)]),
    );
    showText(text, asked);
    text.ariaBusy = shown.words && Boolean(asked.guess);
    if (!(shown.words && asked.guess)) return;
    const words = await request("GET", `rows/${asked.id}/words`).catch(() => []);
    if (asked !== question || !shown.words) return;
    showText(text, asked, marked(asked.text, words));
    text.ariaBusy = false;
  }

  function press(event) {
    if (document.querySelector("dialog") || card.inert || isForeign(event)) return;
    const keys = { ArrowLeft: takeBack };
    if (question)
      Object.assign(keys, {
        ArrowRight: skip,
        "?": () => toggle("words"),
        ".": () => toggle("cells"),
      });
    const scrollsText = event.target === text && ["ArrowUp", "ArrowDown", " "].includes(event.key);
    if (keys[event.key] && !classes.input.value) {
      if (!event.repeat) keys[event.key](event);
    } else if (!question || scrollsText || !classes.press(event)) return;
    event.preventDefault();
  }

  // Another class may have been added, or this text's guess removed.
  async function onClassChange() {
    classes.refresh();
    const isStale = question?.guess?.ranked.some(
      ([id]) => !state.classes.some((one) => one.id === id),
    );
    if (isStale || (state.reopened && !question?.isAgain)) {
      step(async () => show(await ask(state.reopened ? {} : memory.get(remembered))));
    }
  }

  const first = await ask(memory.get(remembered));
  if (signal.aborted) return;
  fill(
    main,
    banner ?? html("h1", { class: "unseen" }, "Label"),
    card,
    done,
    controls,
    classes.element,
  );
  show(first);
  document.addEventListener("keydown", press, { signal });
  for (const uncovering of ["dialogclosed", "runstarted"]) {
    document.addEventListener(uncovering, () => [classes.watch.shown(), focus()], { signal });
  }
  changes.addEventListener("change", ({ detail }) => classesDiffer(detail) && onClassChange(), {
    signal,
  });
}

function whyAsked({ picked, guess, byModel, isAgain }) {
  if (isAgain)
    return `Its class was split or deleted. ${count(state.reopened, "such text")} to go.`;
  if (picked === "at random") return "Picked at random, for a fair estimate. No guess is shown.";
  if (picked === "in review") return "One of the texts that are left. It enters no estimate.";
  if (byModel) {
    const answer = `${byModel.name || "A model"} answered “${namesOf(byModel.classes)}”`;
    return guess ? `${answer}. The small model's guesses are below.` : `${answer}.`;
  }
  return guess
    ? "Picked by the model. Its guesses are below."
    : "Picked by the model, which has no guess yet.";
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
