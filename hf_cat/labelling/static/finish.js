// Train the full model, try it, and take the files away.

import {
  actions,
  bar,
  button,
  count,
  field,
  fill,
  finePercent,
  form,
  html,
  muted,
  percent,
  section,
  speak,
} from "./dom.js";
import { figureOf } from "./progress.js";
import { guarded, link, request, state } from "./server.js";

const POLL_MILLISECONDS = 500;

export async function finishScreen(main, signal) {
  const [training, shares, abstaining, files] = [0, 1, 2, 3].map(() => html("div"));
  const [answer, commands] = [html("p"), html("pre")];
  const progress = html("progress", { "aria-label": "Progress" });
  const stage = html("span", { class: "muted" });
  let drawn = "";
  let wasRunning = null;
  let timer;
  answer.ariaLive = "polite";
  commands.tabIndex = 0;

  const send = guarded(async (...given) => draw(await request(...given)));
  const cancel = (step) => button("Cancel", () => send("DELETE", `finish/${step}`));
  const running = (step) => actions(progress, cancel(step), stage);
  const start = (label, step, properties) =>
    button(label, () => send("POST", `finish/${step}`), properties);

  function poll() {
    const again = () => signal.aborted || setTimeout(poll, POLL_MILLISECONDS);
    request("GET", "finish").then(draw, again);
  }

  function draw({ stage: name, fraction, ...status }) {
    clearTimeout(timer);
    if (signal.aborted) return;
    timer = setTimeout(poll, POLL_MILLISECONDS); // always, since another tab may start a step
    fill(stage, `${name}…`);
    if (fraction === null) progress.removeAttribute("value");
    else progress.value = fraction;
    const latest = JSON.stringify([status, state.isWritten, state.answered]);
    if (latest === drawn) return; // redrawing would take the focus away
    const parts = [training, shares, abstaining, files];
    const focused = parts.find((part) => part.contains(document.activeElement));
    if (wasRunning !== status.running)
      speak(status.running ? "Started." : status.outcomes[wasRunning] || "Done.");
    [drawn, wasRunning] = [latest, status.running];
    const isUsable = Boolean(status.summary) && !status.lostClasses.length;
    drawTraining(status);
    drawShares(status);
    drawAbstaining(status);
    drawFiles(status, isUsable);
    for (const card of needingModel) card.hidden = !isUsable;
    fill(commands, status.commands.join("\n\n"));
    focused?.querySelector("button:enabled, select, a")?.focus({ preventScroll: true });
  }

  function drawTraining(status) {
    const { summary, outcomes, model, running: step } = status;
    const plan = `It learns from your ${count(state.answered, "answer")} and the other texts, in a minute or a few.`;
    const label = summary ? "Train again" : "Train the model";
    const train = start(label, "train", { class: "primary", disabled: Boolean(step) });
    const report = html("a", { href: link("/report"), target: "_blank" }, "Open its report");
    fill(
      training,
      summary ? [staleness(status), describe(summary, model)] : html("p", {}, plan),
      outcomes.train && warning(outcomes.train),
      step === "train" ? running(step) : actions(train, summary && report),
    );
  }

  function drawShares({ shares: found, sharesNotes, outcomes, running: step }) {
    const line = ([name, { share, interval }]) =>
      html(
        "tr",
        {},
        html("th", { scope: "row" }, html("bdi", {}, name)),
        html("td", { class: "optional" }, bar(share)),
        html("td", {}, finePercent(share)),
        html("td", { class: "muted" }, interval?.map(finePercent).join(" to ")),
      );
    const table = html("table", { class: "figures" }, html("tbody", {}, found.map(line)));
    const offer = actions(start("Count the classes", "count", { disabled: Boolean(step) }));
    if (step === "count") fill(shares, running(step));
    else if (found.length) fill(shares, table, muted(sharesNotes.join(" ")));
    else fill(shares, outcomes.count && warning(outcomes.count), offer);
  }

  function drawAbstaining({ thresholds, precision, running: step }) {
    const chosen = Object.fromEntries(thresholds)[precision];
    const option = ([target, found]) =>
      html(
        "option",
        { value: target, disabled: !found, selected: Boolean(found) && target === precision },
        `${percent(target)} right${found ? "" : ": these rows cannot show that"}`,
      );
    const onchange = (event) => send("PUT", "precision", { precision: event.target.value });
    const every = html("option", { value: "" }, "Answer every row");
    const choice = html(
      "select",
      { onchange, disabled: Boolean(step) },
      every,
      thresholds.map(option),
    );
    const effect = chosen
      ? `Predictions then need a score of ${chosen.min_confidence.toFixed(3)}, which leaves about ${percent(1 - chosen.coverage)} of the rows blank. That precision holds on new rows 9 times in 10.`
      : "A higher precision leaves the doubtful rows blank, for a person. More random answers can show a higher one.";
    fill(
      abstaining,
      thresholds.length
        ? [field("Wanted precision", choice), muted(effect)]
        : muted("A threshold needs an estimate."),
    );
  }

  function drawFiles({ hasPredictions, arePredictionsStale, outcomes, running: step }, isUsable) {
    const download = (name, text) => html("a", { href: link(`/download/${name}`) }, text);
    const isCurrent = isUsable && hasPredictions && !arePredictionsStale;
    const predict = start("Predict every row", "predict", { disabled: Boolean(step) || !isUsable });
    const predictions = download("predictions", "Download every row with predictions");
    const about =
      hasPredictions && !isCurrent
        ? "The last predictions are from before your latest changes."
        : "Your answers and the model's predictions are in separate columns.";
    fill(
      files,
      html("p", {}, download("labelled", "Download the labelled rows")),
      muted(
        "Your answers alone. ",
        state.isWritten
          ? `They are also kept up to date in ${state.output}.`
          : `${state.output} is out of date.`,
      ),
      outcomes.predict && warning(outcomes.predict),
      step === "predict" ? running(step) : actions(isCurrent ? predictions : predict),
      muted(isUsable ? about : "Train the model first."),
    );
  }

  const typed = html("input", { "aria-label": "A text to classify", dir: "auto", required: true });
  const classify = guarded(async () => {
    fill(answer, "Asking the model…");
    const { prediction, score } = await request("POST", "try", { text: typed.value }).finally(() =>
      fill(answer),
    );
    fill(
      answer,
      html("strong", { dir: "auto" }, [prediction].flat().join(", ") || "No class"),
      ` ${percent(score)}`,
    );
  });
  const asking = form(classify, actions(typed, html("button", {}, "Classify")));
  const needingModel = [
    section("Each class's share of the texts", shares),
    section("When to ask a person", abstaining),
    section("Try it", asking, answer),
  ];

  const status = await request("GET", "finish");
  if (signal.aborted) return;
  fill(
    main,
    html("h1", { class: "unseen" }, "Finish"),
    section("The full model", training),
    needingModel,
    section("Files", files),
    section(
      "The same in a terminal",
      muted(`The buttons write every row, with your answers, to ${status.folder}, and then run:`),
      commands,
    ),
  );
  draw(status);
}

const METRIC_NAMES = { accuracy: "accuracy", f1_micro: "micro-F1", f1_macro: "macro-F1" };
const warning = (message) => html("p", { class: "warning" }, message);

function staleness({ isStale, lostClasses }) {
  if (!lostClasses.length)
    return isStale && warning("This model is from before your latest changes.");
  const names = lostClasses.map((name) => `“${name}”`).join(", ");
  return warning(
    `This model still answers ${names}, which you have since changed. Train it again.`,
  );
}

function describe({ rows, metrics, intervals, scored, is_floor: isFloor, labellers }, folder) {
  const byModel = (labellers ?? []).reduce((sum, one) => sum + one.rows, 0);
  const trained = `Trained on ${count(rows, "labelled row")}${byModel ? `, of which ${byModel} are model-labelled` : ""}, and saved in ${folder}.`;
  // Only the metric that `train` leads with has an interval.
  const [metric] = Object.keys(intervals ?? {});
  if (!metric)
    return [html("p", {}, "It has too few random answers for an estimate."), muted(trained)];
  const [low, high] = intervals[metric];
  const [figure, interval] = figureOf({ value: metrics[metric], low, high });
  const name = ` estimated ${METRIC_NAMES[metric]}${isFloor ? " or better" : ""},`;
  return [html("p", {}, figure, name, interval), muted(`Measured ${scored}. ${trained}`)];
}
