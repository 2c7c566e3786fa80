import { warn } from "./dom.js";

const token = new URLSearchParams(location.search).get("token");
const UNREACHABLE = "hf-cat is not running. Run the same command again, and open its new address.";

export const link = (path) => `${path}?token=${encodeURIComponent(token)}`;

// The classes and the counts, as last heard. `changes` tells of new ones.
export const state = { classes: [] };
export const changes = new EventTarget();

export function update(latest) {
  if (
    Object.entries(latest).some(([name, x]) => JSON.stringify(x) !== JSON.stringify(state[name]))
  ) {
    const before = { ...state };
    Object.assign(state, latest);
    changes.dispatchEvent(new CustomEvent("change", { detail: before }));
  }
}

export const nameOf = (id) => state.classes.find((one) => one.id === id)?.name ?? "(merged)";
export const namesOf = (ids) => ids.map(nameOf).join(", ") || "no class";

export async function request(method, path, body) {
  const response = await fetch(`/api/${path}`, {
    method,
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
    body: JSON.stringify(body),
  }).catch(() => {
    throw new Error(method === "GET" ? UNREACHABLE : `Not saved. ${UNREACHABLE}`);
  });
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
