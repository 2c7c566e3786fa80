// How far labelling has come, and whether more of it pays.

import { bar, count, empty, fill, html, muted, percent, svg, warn } from "./dom.js";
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
    const { estimates, confusions, verdict } = await request("GET", "progress");
    if (signal.aborted) return;
    const metric = state.multiLabel ? "F1" : "accuracy";
    const last = estimates.at(-1);
    const most = Math.max(1, ...state.classes.map((one) => one.rows));
    const classes = state.classes.toSorted((a, b) => a.rows - b.rows);
    const section = (title, ...children) =>
      html("section", { class: "card" }, html("h2", {}, title), children);
    const table = (rows) => html("table", {}, html("tbody", {}, rows));
    const line = (name, ...cells) =>
      html(
        "tr",
        {},
        html("th", { scope: "row" }, name),
        cells.map((cell) => html("td", {}, cell)),
      );
    const name = (text) => html("bdi", {}, text);
    fill(
      main,
      html("h1", {}, VERDICTS[verdict]),
      section(
        `Estimated ${metric}`,
        last
          ? [
              html(
                "p",
                {},
                html("strong", { class: "figure" }, percent(last.value)),
                ` with a 95% interval from ${percent(last.low)} to ${percent(last.high)}`,
              ),
              chart(estimates, metric),
              muted(
                last.is_fair
                  ? "From rows that were not picked on purpose, each scored by a model that did not train on it."
                  : "Until 30 rows have been picked at random, this counts the hard rows that the model picked too, and so is biased.",
                " The full model is often better than this quick one.",
              ),
            ]
          : empty("An estimate needs at least 10 answers, and two rows of most classes."),
      ),
      html(
        "div",
        { class: "columns" },
        section(
          "Answers in each class",
          classes.length
            ? table(classes.map((one) => line(name(one.name), bar(one.rows / most), one.rows)))
            : empty("There are no classes yet."),
        ),
        !state.multiLabel &&
          section(
            "Most confused",
            confusions.length
              ? table(
                  confusions.map(([a, b, rows]) =>
                    line([name(a), " taken for ", name(b)], count(rows, "row")),
                  ),
                )
              : empty("Nothing so far."),
          ),
      ),
    );
  }
  changes.addEventListener(
    "change",
    ({ detail }) => detail.fitted !== state.fitted && draw().catch((error) => warn(error.message)),
    { signal },
  );
  addEventListener("resize", () => draw().catch((error) => warn(error.message)), { signal });
  await draw();
}

function chart(estimates, metric) {
  const [width, height, left, bottom, pad] = [Math.min(760, innerWidth - 70), 230, 44, 40, 10];
  const step = [5, 10, 20, 50, 100, 200, 500, 1000, 5000, 20000].find(
    (x) => 6 * x >= estimates.at(-1).labels,
  );
  const ticks = Array.from(
    { length: Math.ceil(estimates.at(-1).labels / step) + 1 },
    (_, i) => i * step,
  );
  const x = (labels) => left + (labels / ticks.at(-1)) * (width - left - 2 * pad);
  const y = (share) => pad + (1 - share) * (height - bottom - pad);
  const points = (part, name) => part.map((one) => `${x(one.labels)},${y(one[name])}`);
  // The two kinds of estimate measure different things, so no line joins them.
  const parts = [0, 1].map((isFair) => estimates.filter((one) => one.is_fair === isFair));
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
    parts.map((part, isFair) => [
      svg("polygon", {
        points: [...points(part, "low"), ...points(part, "high").reverse()].join(" "),
      }),
      svg("polyline", {
        points: points(part, "value").join(" "),
        "stroke-dasharray": !isFair && "4 4",
      }),
    ]),
    svg("circle", { cx: x(estimates.at(-1).labels), cy: y(estimates.at(-1).value), r: 4 }),
  );
}
