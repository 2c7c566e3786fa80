// Saving and undoing. Each tab undoes its own actions in order, whichever screen they came from.

import { memory, request, withQuery } from "./server.js";

const MAX_UNDONE = 200;
let unconfirmed = null;

const history = () => memory.get("actions") ?? [];
const newName = () => [...crypto.getRandomValues(new Uint32Array(2))].join("-");

export const canUndo = () => history().length > 0;

// `picked` says how the row came to be asked about, if it was a question.
export async function save(answers, { picked, random } = {}) {
  // After a lost reply, another answer for the same rows, as they looked then, replaces the first.
  const rows = JSON.stringify(answers.map((one) => [one.row, one.seen]));
  if (unconfirmed?.rows !== rows) unconfirmed = { rows, action: newName() };
  const { action } = unconfirmed;
  const reply = await request("PUT", withQuery(`answers/${action}`, { random }), answers);
  unconfirmed = null;
  if (reply.saved) memory.set("actions", [...history(), { action, picked }].slice(-MAX_UNDONE));
  return reply;
}

// Gives the answers that were taken back, of which there are none if they have changed since.
export async function undo() {
  const { action, picked } = history().at(-1);
  const { undone } = await request("DELETE", `answers/${action}`);
  memory.set("actions", history().slice(0, -1));
  return { undone, picked };
}

export const NOT_UNDONE = "Nothing was undone, because that answer has been changed since";
