// Texts and class names reach the page only as text nodes, never as markup.

function filled(element, properties, children) {
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null)
      element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const html = (tag, properties = {}, ...children) =>
  filled(document.createElement(tag), properties, children);

export const svg = (tag, properties = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);

export const button = (label, onclick, properties = {}) =>
  html("button", { type: "button", onclick, ...properties }, label);

export const key = (name) => html("kbd", { "aria-hidden": "true" }, name);
export const empty = (...message) => html("p", { class: "empty" }, message);
export const muted = (...message) => html("p", { class: "muted" }, message);
export const actions = (...controls) => html("div", { class: "actions" }, controls);
export const section = (title, ...children) =>
  html("section", { class: "card" }, html("h2", {}, title), children);
export const field = (label, control) => html("label", {}, html("span", {}, label), control);
export const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;
export const finePercent = (share) => percent(share, 1);
export const count = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

// By most of the letters. The browser's own rule goes by the first, which is often a handle's.
export function directionOf(text) {
  const words = text.slice(0, 2000).replace(/\S*(@|:\/\/)\S*/g, "");
  const letters = words.match(/\p{L}/gu) ?? [];
  const isRightToLeft = (letter) => /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufeff]/.test(letter);
  return 2 * letters.filter(isRightToLeft).length > letters.length ? "rtl" : "ltr";
}

export function form(submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return html("form", { onsubmit }, children);
}

export function bar(share) {
  const inner = html("span");
  inner.style.width = `${100 * share}%`;
  return html("span", { class: "bar", "aria-hidden": "true" }, inner);
}

export function dialog(title, ...children) {
  const close = button("Close", () => box.close());
  const onclose = () => {
    box.remove();
    document.dispatchEvent(new Event("dialogclosed"));
  };
  const box = html(
    "dialog",
    { "aria-label": title, onclose },
    html("div", { class: "spread" }, html("h2", {}, title), close),
    html("div", { role: "alert" }),
    children,
  );
  document.body.append(box);
  box.showModal();
  return box;
}

export function speak(message) {
  fill(document.getElementById("spoken"), message);
}

export function warn(message) {
  const place = document.querySelector("dialog [role=alert]") ?? document.getElementById("alert");
  fill(place, message);
}
