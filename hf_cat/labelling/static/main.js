import { manageClasses } from "./classes.js";
import { count, empty, fill, warn } from "./dom.js";
import { finishScreen } from "./finish.js";
import { labelScreen } from "./label.js";
import { progressScreen } from "./progress.js";
import { reviewScreen } from "./review.js";
import { changes, request, state, update } from "./server.js";

const SCREENS = {
  label: labelScreen,
  review: reviewScreen,
  progress: progressScreen,
  finish: finishScreen,
};
const POLL_MILLISECONDS = 1000;
const main = document.querySelector("main");
const part = (id) => document.getElementById(id);
let screen = new AbortController();

function route() {
  const name = Object.hasOwn(SCREENS, location.hash.slice(1)) ? location.hash.slice(1) : "label";
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.hash === `#${name}` ? "page" : null;
  }
  screen.abort();
  screen = new AbortController();
  warn("");
  fill(main, empty("Loading…")).className = name;
  SCREENS[name](main, screen.signal).catch((error) => warn(error.message));
}

changes.addEventListener("change", ({ detail }) => {
  const { title, answered, total, read, activity, problem } = state;
  if (problem !== detail.problem) fill(part("problem"), problem);
  if (!title) return;
  document.title = `${title} · hf_cat`;
  fill(part("title"), title);
  fill(part("count"), `${answered.toLocaleString("en")} of ${count(total, "text")} answered`);
  const reading = read > 0 && read < total && ` ${read.toLocaleString("en")} read so far.`;
  fill(part("activity"), activity && `${activity}…`, activity && reading);
});

async function poll() {
  update(await request("GET", "state").catch((error) => ({ problem: error.message })));
  setTimeout(poll, POLL_MILLISECONDS);
}

part("classes").addEventListener("click", manageClasses);
addEventListener("hashchange", route);
await poll();
route();
