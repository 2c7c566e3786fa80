// How good is it? A short run of random texts, above which the interval narrows.

import { actions, button, count, fill, html, muted, warn } from "./dom.js";
import { labelScreen } from "./label.js";
import { figureOf, onNews, whyNoEstimate } from "./progress.js";
import { request, state } from "./server.js";

const RUN = 20;

export async function checkScreen(main, signal) {
  const [status, figure] = [html("span", { class: "muted" }), html("p", { "aria-live": "polite" })];
  const [before, now] = [html("span", { class: "before" }), html("span")];
  const track = html("div", { class: "track", "aria-hidden": "true" }, before, now);
  const title = html("div", { class: "spread" }, html("h1", {}, "How good is it?"), status);
  const banner = html("section", { class: "card" }, title, figure, track);
  let progress = await request("GET", "progress");
  let goal = state.answered + Math.max(RUN, progress.missingRandomRows);
  let first;

  const place = (band, { low, high }) =>
    Object.assign(band.style, { left: `${100 * low}%`, width: `${100 * (high - low)}%` });
  const again = button(`Label ${RUN} more`, () => {
    goal = state.answered + RUN;
    draw();
    document.dispatchEvent(new Event("runstarted"));
  });
  const ending = actions(again, html("a", { href: "#finish" }, "Train the full model"));
  banner.append(ending);

  function draw() {
    const { estimate } = progress;
    const left = goal - state.answered;
    first ??= estimate;
    fill(status, left > 0 ? `${count(left, "text")} to go` : "Done");
    fill(
      figure,
      estimate
        ? [...figureOf(estimate), `, for ${estimate.metric}`]
        : muted(whyNoEstimate(progress)),
    );
    place(before, first ?? { low: 0, high: 1 });
    place(now, estimate ?? { low: 0, high: 0 });
    ending.hidden = left > 0;
    main.classList.toggle("ended", left <= 0);
    for (const part of main.children) part.inert = left <= 0 && part !== banner;
  }

  async function refresh() {
    draw();
    progress = await request("GET", "progress");
    if (!signal.aborted) draw();
  }

  onNews(() => refresh().catch((error) => warn(error.message)), signal);
  await labelScreen(main, signal, banner);
  if (!signal.aborted) draw();
}
