// How far labelling has come, and whether more of it pays.

import { bar, count, empty, fill, html, muted, percent, section, svg, warn } from "./dom.js";
import { changes, request, state } from "./server.js";

const VERDICTS = {
  rising: "More labelling still pays: the score is rising.",
  flat: "More labelling will probably add little. Review the doubted answers, then finish.",
  "no room": "More labelling has little left to add. You can finish.",
  unclear: "It is unclear whether more labelling pays. Label a few dozen more, and look again.",
  unknown: "Keep going: with this few answers, more nearly always pay.",
};

export async function progressScreen(main, signal) {
  async function draw() {
    const progress = await request("GET", "progress");
    const { confusions, metric, verdict } = progress;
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
      html("h1", {}, VERDICTS[verdict]),
      section(`Estimated ${metric}`, describe(progress)),
      html(
        "div",
        { class: "columns" },
        section("Answers in each class", table(counted, "There are no classes yet.")),
        !state.multiLabel && section("Most confused", table(confused, "Nothing so far.")),
      ),
    );
  }
  const redraw = () => draw().catch((error) => warn(error.message));
  const redrawIfRefitted = ({ detail }) => detail.fitted !== state.fitted && redraw();
  changes.addEventListener("change", redrawIfRefitted, { signal });
  addEventListener("resize", redraw, { signal });
  await draw();
}

function describe({ estimates, missingRandomRows, metric, floor }) {
  const last = estimates.at(-1);
  if (missingRandomRows) {
    const needed = count(missingRandomRows, "more random row");
    return empty(`An estimate needs ${needed}. They come up among the texts as you label.`);
  }
  if (!last) return empty("An estimate needs at least 10 answers, and two rows of most classes.");
  const figure = html("strong", { class: "figure" }, percent(last.value));
  const interval = ` with a 95% interval from ${percent(last.low)} to ${percent(last.high)}`;
  const source =
    "From rows that were not picked on purpose, each scored by a model that did not train on it.";
  return [
    html("p", {}, figure, interval),
    chart(estimates, metric),
    muted(source, " The full model is often better than this quick one. ", floor),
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
