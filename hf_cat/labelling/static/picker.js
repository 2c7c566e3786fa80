// The list of classes, driven by the keyboard: a number picks, and letters filter.
// A name that starts with a digit is typed after a space.

import { bar, button, fill, html, key, percent, speak } from "./dom.js";
import { guarded, request, state } from "./server.js";

const NUMBER_KEYS = 9;
const plain = (text) =>
  text
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .replace(/[\s_-]+/g, " ")
    .trim();
let made = 0;

export function picker(onAnswer) {
  const id = `picker-${made++}`;
  let scores = new Map();
  let chosen = new Set();
  let options = [];
  let active = -1;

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
  const submit = button("", () => onAnswer([...chosen]), { class: "primary" });

  function matching(typed) {
    const rank = [...scores.keys()];
    const place = (one) => (scores.has(one.id) ? rank.indexOf(one.id) : rank.length);
    const words = plain(typed).split(" ");
    const isStart = (one) => words.every((word) => ` ${plain(one.name)}`.includes(` ${word}`));
    const fit = (one) => (plain(one.name) === plain(typed) ? 0 : isStart(one) ? 1 : 2);
    return state.classes
      .filter((one) => words.every((word) => plain(one.name).includes(word)))
      .sort((a, b) => fit(a) - fit(b) || place(a) - place(b));
  }

  // Fingers learn the keys, so where every class can have one, it does not move with the guesses.
  function numbered() {
    if (input.value) return [];
    return state.classes.length <= NUMBER_KEYS ? state.classes : options.slice(0, NUMBER_KEYS);
  }

  function reset() {
    const typed = input.value.trim();
    options = matching(typed);
    chosen = new Set(state.classes.map((one) => one.id).filter((id) => chosen.has(id))); // if merged
    // A new class is never the default beside a match, or a slip of the finger would make one.
    if (typed && !options.some((one) => plain(one.name) === plain(typed))) {
      options.push({ name: typed, isNew: true });
    }
    const current = state.multiLabel ? -1 : options.findIndex((one) => chosen.has(one.id));
    active = typed ? 0 : current;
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
        onclick: () => pick(one),
      },
      key(numbered().findIndex(({ id }) => id === one.id) + 1 || ""),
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

  const add = guarded(async ({ name }) =>
    pick({ name, ...(await request("POST", "classes", { name })) }),
  );

  function pick(one) {
    if (one.isNew) return add(one);
    if (!state.multiLabel) return onAnswer([one.id]);
    if (!chosen.delete(one.id)) chosen.add(one.id);
    speak(`${one.name} ${chosen.has(one.id) ? "on" : "off"}`);
    active = -1; // so that Enter saves
    if (!input.value) return draw();
    input.value = "";
    reset();
  }

  function move(step) {
    active = Math.max(0, Math.min(options.length - 1, active + step));
    draw();
    list.children[active]?.scrollIntoView({ block: "nearest" });
  }

  // Whether the key was the picker's.
  function press(event) {
    if (/^[1-9]$/.test(event.key) && numbered()[event.key - 1]) {
      if (!event.repeat) pick(numbered()[event.key - 1]);
    } else if (event.key === "Enter") {
      if (event.repeat) return true;
      if (options[active]) pick(options[active]);
      else if (state.multiLabel) onAnswer([...chosen]);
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
    show(ranked, selected) {
      [scores, chosen, input.value] = [new Map(ranked), new Set(selected), ""];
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
