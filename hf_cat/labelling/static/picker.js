// The list of classes, driven by the keyboard: a number picks, and letters filter.
// A name that starts with a digit and has no key is typed after a space.

import { attention } from "./attention.js";
import { bar, button, fill, html, key, percent, speak } from "./dom.js";
import { guarded, request, state } from "./server.js";

const NUMBER_KEYS = 9;
const plain = (text) =>
  text
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .replace(/[\s_]+|-(?!\d)|(?<=\w)-/g, " ") // but not the sign of a number
    .trim();
let made = 0;

export function picker(onAnswer) {
  const id = `picker-${made++}`;
  let scores = new Map();
  let chosen = new Set();
  let first = []; // the classes that were ticked at the start
  let options = [];
  let active = -1;
  let lastClicked;
  let hasSeenText = false;
  const watch = attention();

  const input = html("input", {
    role: "combobox",
    "aria-label": "Class",
    "aria-controls": id,
    "aria-expanded": "true",
    autocomplete: "off",
    spellcheck: "false",
    maxlength: 200,
    dir: "auto",
    oninput: () => reset(),
  });
  const list = html("div", {
    id,
    role: "listbox",
    "aria-label": "Classes",
    "aria-multiselectable": String(state.multiLabel),
    tabindex: -1,
  });
  const submit = button("", (event) => watch.allows(event) && answer([...chosen]), {
    class: "primary",
  });

  function matching(typed) {
    const rank = [...new Set([...first, ...scores.keys()])];
    const place = (one) => (rank.includes(one.id) ? rank.indexOf(one.id) : rank.length);
    const words = plain(typed).split(" ");
    const isStart = (one) => words.every((word) => ` ${plain(one.name)}`.includes(` ${word}`));
    const fits = (one) => [
      one.name === typed,
      plain(one.name) === plain(typed),
      isStart(one),
      true,
    ];
    const fit = (one) => fits(one).indexOf(true);
    return state.classes
      .filter((one) => words.every((word) => plain(one.name).includes(word)))
      .sort((a, b) => fit(a) - fit(b) || place(a) - place(b));
  }

  // Where every class can have a key of its own, it has. Otherwise the keys follow the guesses.
  function keyOf(one) {
    if (input.value || state.typesDigits || one.isNew) return "";
    const place = options.indexOf(one);
    return one.key ?? (place < NUMBER_KEYS ? String(place + 1) : "");
  }

  function reset() {
    const typed = input.value.trim();
    options = matching(typed);
    chosen = new Set(state.classes.map((one) => one.id).filter((id) => chosen.has(id))); // if merged
    if (typed && !options.some((one) => plain(one.name) === plain(typed))) {
      options.push({ name: typed, isNew: true });
    }
    const current = state.multiLabel ? -1 : options.findIndex((one) => chosen.has(one.id));
    // Enter alone makes only the very first class, or a slip of the finger would make another.
    const isSlip = options[0]?.isNew && state.classes.length > 0;
    active = typed ? (isSlip ? -1 : 0) : current;
    list.scrollTop = 0;
    draw();
  }

  function draw() {
    input.placeholder = state.classes.length
      ? "Type to filter, or to add a class"
      : "Type the name of the first class";
    fill(list, options.map(option));
    input.setAttribute("aria-activedescendant", active < 0 ? "" : `${id}-${active}`);
    const names = state.classes.filter((one) => chosen.has(one.id)).map((one) => one.name);
    fill(submit, `Save: ${names.join(", ") || "no class"}`, key("Enter"));
  }

  function option(one, place) {
    const score = scores.get(one.id);
    return html(
      "div",
      {
        id: `${id}-${place}`,
        role: "option",
        class: place === active && "active",
        "aria-selected": String(state.multiLabel ? chosen.has(one.id) : place === active),
        onmousedown: (event) => event.preventDefault(),
        onclick: (event) => clicked(one, event),
      },
      key(one.isNew && state.classes.length ? "Shift+Enter" : keyOf(one)),
      html(
        "span",
        { class: "name" },
        one.isNew && "Add the class ",
        html("bdi", {}, one.name),
        one.description && html("small", { dir: "auto" }, one.description),
      ),
      score >= 0.005 && html("span", { class: "score" }, bar(score), percent(score)),
    );
  }

  const add = guarded(async ({ name }) => {
    const { id } = await request("POST", "classes", { name });
    await pick({ name, id });
  });

  // The box is emptied now, and not with the next text, so that no letter typed meanwhile is lost.
  async function answer(ids) {
    input.value = "";
    await onAnswer(ids);
    if (!input.value) reset();
  }

  function pick(one, { toggles = true } = {}) {
    if (one.isNew) return add(one);
    if (!state.multiLabel) return answer([one.id]);
    if (!(toggles && chosen.delete(one.id))) chosen.add(one.id);
    speak(`${one.name} ${chosen.has(one.id) ? "on" : "off"}`);
    active = -1; // so that Enter saves
    if (!input.value) return draw();
    input.value = "";
    reset();
  }

  function clicked(one, event) {
    const wouldUntick = state.multiLabel && event.detail === 2 && one.id === lastClicked;
    lastClicked = one.id;
    if (watch.allows(event) && !wouldUntick) pick(one);
  }

  function enter(event) {
    const one = event.shiftKey ? options.find(({ isNew }) => isNew) : options[active];
    if (one) pick(one, { toggles: !input.value });
    else if (state.multiLabel && !input.value.trim() && !event.shiftKey) answer([...chosen]);
  }

  function move(step) {
    active = Math.max(0, Math.min(options.length - 1, active + step));
    draw();
    list.children[active]?.scrollIntoView({ block: "nearest" });
  }

  // Whether the key was the picker's.
  function press(event) {
    if (/^\d$/.test(event.key) && !input.value && !state.typesDigits && state.classes.length) {
      const one = options.find((other) => keyOf(other) === event.key);
      if (one && (watch.allows(event) || (hasSeenText && !event.repeat))) pick(one);
    } else if (event.key === "Enter") {
      if (watch.allows(event)) enter(event);
    } else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      move(event.key === "ArrowDown" ? 1 : -1);
    } else if (event.key === "Escape" && (input.value || (state.multiLabel && active >= 0))) {
      input.value = "";
      reset();
    } else {
      if (event.key.length === 1) input.focus();
      return false;
    }
    return true;
  }

  return {
    element: html("div", { class: "picker" }, input, list, state.multiLabel && submit),
    input,
    press,
    refresh: reset,
    watch,
    // `isSeen` says that the text was on the screen before the picker was.
    show(ranked, selected, { isSeen = false } = {}) {
      [scores, chosen, first] = [new Map(ranked), new Set(selected), selected ?? []];
      hasSeenText = isSeen;
      watch.shown();
      reset();
    },
  };
}

// Whether a key belongs to the browser, or to a control other than the picker's box.
export function isForeign(event) {
  const isOnControl =
    event.target.closest("button, a, summary") && ["Enter", " "].includes(event.key);
  return event.ctrlKey || event.metaKey || event.altKey || event.isComposing || isOnControl;
}
