import { checkScreen } from "./check.js";
import { manageClasses } from "./classes.js";
import { actions, button, count, empty, fill, html, warn } from "./dom.js";
import { finishScreen } from "./finish.js";
import { groupsScreen, offerNewClass } from "./groups.js";
import { labelScreen } from "./label.js";
import { progressScreen } from "./progress.js";
import { openView, reviewScreen } from "./review.js";
import { changes, request, state, update } from "./server.js";

const SCREENS = {
  groups: groupsScreen,
  label: labelScreen,
  check: checkScreen,
  review: reviewScreen,
  progress: progressScreen,
  finish: finishScreen,
};
const TABS = { groups: "label", check: "progress" }; // of the screens that have none of their own
const MIN_TEXTS_TO_GROUP = 30;
const POLL_MILLISECONDS = 1000;
const main = document.querySelector("main");
const part = (id) => document.getElementById(id);
let screen = new AbortController();

function route() {
  const start = !state.classes.length && state.total >= MIN_TEXTS_TO_GROUP ? "groups" : "label";
  const name = Object.hasOwn(SCREENS, location.hash.slice(1)) ? location.hash.slice(1) : start;
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.hash === `#${TABS[name] ?? name}` ? "page" : null;
  }
  screen.abort();
  screen = new AbortController();
  warn("");
  fill(main, empty("Loading…")).className = name;
  SCREENS[name](main, screen.signal).catch((error) => warn(error.message));
}

// They stand below the screen, where a new one moves nothing under the pointer.
function notices({ lost, conflicts, newClass }) {
  const notice = (text, ...controls) => actions(html("span", {}, text), controls);
  return [
    lost > 0 &&
      notice(`Answers that match no row of the file now: ${lost}. They are kept, with their rows.`),
    conflicts > 0 &&
      notice(
        `Repeated texts with different labels: ${conflicts}.`,
        button("Settle them", () => openView("conflicts")),
      ),
    newClass &&
      notice(`Some texts fit no class: “${newClass}”.`, button("Look at them", offerNewClass)),
  ];
}

changes.addEventListener("change", ({ detail }) => {
  const { title, answered, total, read, problem } = state;
  const activity = state.finishing ?? state.activity;
  if (problem !== detail.problem) fill(part("problem"), problem);
  if (!title) return;
  if (["lost", "conflicts", "newClass"].some((name) => state[name] !== detail[name])) {
    fill(part("notices"), notices(state));
  }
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
