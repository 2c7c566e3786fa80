// A row's text, of which a very long one comes in two parts.

import { button, count, directionOf, fill } from "./dom.js";
import { guarded, request } from "./server.js";

export function showText(element, row, content = row.text) {
  const showAll = guarded(async () => {
    const { text } = await request("GET", `rows/${row.id}/text`);
    Object.assign(row, { text, hidden: 0 });
    if (rest.isConnected) showText(element, row).focus({ preventScroll: true });
  });
  const rest = row.hidden > 0 && button(`Show ${count(row.hidden, "more character")}`, showAll);
  element.dir = directionOf(row.text);
  return fill(element, content, rest);
}
