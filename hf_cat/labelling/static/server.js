import { warn } from "./dom.js";

const token = new URLSearchParams(location.search).get("token");
const RESTART = "If it has stopped, run the same command again, and open its new address.";
const UNREACHABLE = `hf-cat does not reply. ${RESTART}`;
const UNCONFIRMED = `hf-cat did not reply, so that may or may not be saved. ${RESTART}`;
const PUT_ATTEMPTS = 3;
const RETRY_MILLISECONDS = 300;

export const link = (path) => `${path}?token=${encodeURIComponent(token)}`;

// The classes and the counts, as last heard. `changes` tells of new ones.
export const state = { classes: [] };
export const changes = new EventTarget();

export function update(latest) {
  if (latest.version < state.version) return; // a slow reply, which a later one has overtaken
  if (
    Object.entries(latest).some(([name, x]) => JSON.stringify(x) !== JSON.stringify(state[name]))
  ) {
    const before = { ...state };
    Object.assign(state, latest);
    changes.dispatchEvent(new CustomEvent("change", { detail: before }));
  }
}

export const nameOf = (id) => state.classes.find((one) => one.id === id)?.name ?? "(removed)";
export const namesOf = (ids) => ids.map(nameOf).join(", ") || "no class";

// Whether a change has added, removed or renamed a class.
export function classesDiffer(before) {
  const named = (classes) => JSON.stringify(classes.map(({ rows, ...rest }) => rest));
  return named(before.classes) !== named(state.classes);
}

export function withQuery(path, values) {
  const given = Object.entries(values).filter(([, value]) => value != null && value !== "");
  return `${path}?${new URLSearchParams(given)}`;
}

// Sending a PUT twice does no harm, so it is tried again if no reply comes.
async function send(method, path, body, attempts = method === "PUT" ? PUT_ATTEMPTS : 1) {
  try {
    return await fetch(`/api/${path}`, {
      method,
      headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
      body: JSON.stringify(body),
    });
  } catch {
    if (attempts === 1) throw new Error(method === "GET" ? UNREACHABLE : UNCONFIRMED);
    await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
    return send(method, path, body, attempts - 1);
  }
}

export async function request(method, path, body) {
  const response = await send(method, path, body);
  if (!response.ok) throw new Error(await response.text());
  const reply = await response.json();
  if (reply.state) update(reply.state);
  return reply;
}

// An action that shows its failure, and is ignored while it is still under way.
export function guarded(action) {
  let isRunning = false;
  return async (...given) => {
    if (isRunning) return;
    isRunning = true;
    try {
      warn("");
      await action(...given);
    } catch (error) {
      warn(error.message);
    } finally {
      isRunning = false;
    }
  };
}

// What this tab remembers through a reload. A new run of hf-cat has a new token.
export const memory = {
  get: (name) => JSON.parse(sessionStorage.getItem(`${name} ${token}`)),
  set: (name, value) => sessionStorage.setItem(`${name} ${token}`, JSON.stringify(value)),
};
