// How far labelling has come. The figure is the library's estimate, and nothing else is said of it.

import {
  actions,
  bar,
  count,
  empty,
  fill,
  finePercent,
  html,
  muted,
  percent,
  section,
  svg,
  warn,
} from "./dom.js";
import { changes, request, state } from "./server.js";

export async function progressScreen(main, signal) {
  async function draw() {
    const progress = await request("GET", "progress");
    const { confusions, estimate } = progress;
    if (signal.aborted) return;
    const most = Math.max(1, ...state.classes.map((one) => one.rows));
    const classes = state.classes.toSorted((a, b) => a.rows - b.rows);
    const table = (rows, nothing) =>
      rows.length ? html("table", {}, html("tbody", {}, rows)) : empty(nothing);
    const cell = (content) => html("td", {}, content);
    const line = (name, ...cells) =>
      html("tr", {}, html("th", { scope: "row" }, name), cells.map(cell));
    const name = (text) => html("bdi", {}, text);
    const counted = classes.map((one) => line(name(one.name), bar(one.rows / most), one.rows));
    const confused = confusions.map(([a, b, rows]) =>
      line([name(a), " taken for ", name(b)], count(rows, "row")),
    );
    fill(
      main,
      html("h1", {}, headline()),
      section(
        `Estimated ${estimate?.metric ?? (state.multiLabel ? "micro-F1" : "accuracy")}`,
        describe(progress),
        progress.randomRowsLeft > 0 &&
          actions(
            html(
              "a",
              { href: "#check", class: "button" },
              "How good is it? Label some random texts",
            ),
          ),
      ),
      html(
        "div",
        { class: "columns" },
        section("Answers in each class", table(counted, "There are no classes yet.")),
        !state.multiLabel && section("Most confused", table(confused, "Nothing so far.")),
      ),
    );
  }
  const redraw = () => draw().catch((error) => warn(error.message));
  onNews(redraw, signal);
  addEventListener("resize", redraw, { signal });
  await draw();
}

// Whenever the estimate may have changed.
export function onNews(redraw, signal) {
  const isNews = (before) => ["fitted", "version", "problem"].some((x) => before[x] !== state[x]);
  changes.addEventListener("change", ({ detail }) => isNews(detail) && redraw(), { signal });
}

function headline() {
  if (state.answered === state.total) return "Every text has an answer.";
  const byModel = state.modelLabelled
    ? ` A model has labelled ${state.modelLabelled.toLocaleString("en")}.`
    : "";
  return `You have answered ${count(state.answered, "text")}.${byModel}`;
}

export function figureOf({ value, low, high }) {
  const interval = ` with a 95% interval from ${finePercent(low)} to ${finePercent(high)}`;
  return [html("strong", { class: "figure" }, finePercent(value)), interval];
}

export function whyNoEstimate({ missingRandomRows, randomRowsLeft, awaitsRows, isLearning }) {
  if (awaitsRows)
    return "There is no estimate until the texts of the class that you split or deleted have new answers.";
  if (missingRandomRows > randomRowsLeft)
    return "Too few texts are left to draw a random sample from. An estimate needs new texts.";
  if (missingRandomRows) return `An estimate needs ${count(missingRandomRows, "more random row")}.`;
  if (isLearning) return "The model is learning from your answers…";
  return state.problem
    ? "There is no estimate without the model."
    : "An estimate needs two answers in most classes.";
}

function describe(progress) {
  const { estimate, history, skipped } = progress;
  if (!estimate) return empty(whyNoEstimate(progress));
  return [
    html("p", {}, figureOf(estimate)),
    history.length > 1 && chart(history, estimate.metric),
    muted(
      `Measured ${estimate.how}. It rests on ${count(estimate.rows, "row")}. `,
      "It is of the quick model that guesses here. Finish trains the full one, which has its own estimate. ",
      skipped > 0 &&
        `It says nothing of texts like the ${count(skipped, "text")} that you skipped. `,
      estimate.floor,
    ),
  ];
}

function chart(estimates, metric) {
  const [width, height, left, bottom, pad] = [Math.min(760, innerWidth - 70), 230, 44, 40, 10];
  const last = estimates.at(-1);
  const step = [5, 10, 20, 50, 100, 200, 500, 1000, 5000, 20000].find((x) => 6 * x >= last.labels);
  const ticks = Array.from({ length: Math.ceil(last.labels / step) + 1 }, (_, i) => i * step);
  const x = (labels) => left + (labels / ticks.at(-1)) * (width - left - 2 * pad);
  const y = (share) => pad + (1 - share) * (height - bottom - pad);
  const points = (name) => estimates.map((one) => `${x(one.labels)},${y(one[name])}`);
  return svg(
    "svg",
    {
      viewBox: `0 0 ${width} ${height}`,
      role: "img",
      "aria-label": `Estimated ${metric} against labels spent`,
    },
    [0, 0.25, 0.5, 0.75, 1].map((share) => [
      svg("line", { x1: left, x2: width - pad, y1: y(share), y2: y(share) }),
      svg("text", { x: left - 6, y: y(share) + 4, "text-anchor": "end" }, percent(share)),
    ]),
    ticks.map((tick) => svg("text", { x: x(tick), y: y(0) + 17, "text-anchor": "middle" }, tick)),
    svg("text", { x: x(ticks.at(-1) / 2), y: height - 4, "text-anchor": "middle" }, "Labels spent"),
    svg("polygon", { points: [...points("low"), ...points("high").reverse()].join(" ") }),
    svg("polyline", { points: points("value").join(" ") }),
    svg("circle", { cx: x(last.labels), cy: y(last.value), r: 4 }),
  );
}
