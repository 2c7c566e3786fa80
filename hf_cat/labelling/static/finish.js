// Train the full model, try it, and take the files away.

import { actions, button, count, fill, form, html, muted, percent, section, speak } from "./dom.js";
import { guarded, link, request, state } from "./server.js";

const POLL_MILLISECONDS = 500;

export async function finishScreen(main, signal) {
  const [training, files, answer, commands] = ["div", "div", "p", "pre"].map((tag) => html(tag));
  const progress = html("progress", { "aria-label": "Progress" });
  const stage = html("span", { class: "muted" });
  let drawn = "";
  let timer;
  answer.ariaLive = "polite";
  commands.tabIndex = 0;

  const send = guarded(async (method, path) => draw(await request(method, path)));
  const cancel = () => send("DELETE", "finish");
  const running = () => actions(progress, button("Cancel", cancel), stage);
  const start = (label, step, properties) =>
    button(label, () => send("POST", `finish/${step}`), properties);

  function poll() {
    const again = () => signal.aborted || setTimeout(poll, POLL_MILLISECONDS);
    request("GET", "finish").then(draw, again);
  }

  function draw({ stage: name, fraction, ...status }) {
    clearTimeout(timer);
    if (signal.aborted) return;
    if (status.running) timer = setTimeout(poll, POLL_MILLISECONDS);
    fill(stage, `${name}…`);
    if (fraction === null) progress.removeAttribute("value");
    else progress.value = fraction;
    if (JSON.stringify(status) === drawn) return; // redrawing would take the focus away
    const focused = [training, files].find((part) => part.contains(document.activeElement));
    if (drawn) speak(status.running ? "Started." : status.outcome || "Done.");
    drawn = JSON.stringify(status);
    drawTraining(status);
    drawFiles(status);
    trial.hidden = !status.summary;
    fill(commands, status.commands.join("\n\n"));
    focused?.querySelector("button:enabled, a")?.focus();
  }

  function drawTraining({ summary, outcome, folder, running: step }) {
    const plan = `It learns from your ${count(state.answered, "answer")} and the unlabelled texts, in a minute or a few.`;
    const label = summary ? "Train again" : "Train the model";
    const train = start(label, "train", { class: "primary", disabled: Boolean(step) });
    const report = html("a", { href: link("/report"), target: "_blank" }, "Open its report");
    fill(
      training,
      summary ? describe(summary, folder) : html("p", {}, plan),
      outcome && html("p", { class: "warning" }, outcome),
      step === "train" ? running() : actions(train, summary && report),
    );
  }

  function drawFiles({ summary, hasPredictions, running: step }) {
    const download = (name, text) => html("a", { href: link(`/download/${name}`) }, text);
    const label = hasPredictions ? "Predict again, with your latest answers" : "Predict every row";
    const predict = start(label, "predict", { disabled: Boolean(step) || !summary });
    const predictions = download("predictions", "Download every row with predictions");
    fill(
      files,
      html("p", {}, download("labelled", "Download the labelled rows")),
      muted(`Your answers alone. They are also kept up to date in ${state.output}.`),
      step === "predict" ? running() : actions(predict, hasPredictions && predictions),
      muted(
        summary
          ? "Your answers and the model's predictions are in separate columns."
          : "Train the model first.",
      ),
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
  const trial = section("Try it", asking, answer);

  const status = await request("GET", "finish");
  if (signal.aborted) return;
  fill(
    main,
    html("h1", { class: "unseen" }, "Finish"),
    section("The full model", training),
    trial,
    section("Files", files),
    section(
      "The same in a terminal",
      muted(`The buttons write every row, with your answers, to ${status.rows}, and then run:`),
      commands,
    ),
  );
  draw(status);
}

const METRIC_NAMES = { accuracy: "accuracy", f1_micro: "micro-F1", f1_macro: "macro-F1" };

function describe({ rows, metrics, intervals, scored, is_floor: isFloor }, folder) {
  // Only the metric that `train` leads with has an interval.
  const [metric] = Object.keys(intervals ?? { [state.multiLabel ? "f1_micro" : "accuracy"]: null });
  const name = `${METRIC_NAMES[metric]}${isFloor ? " or better" : ""}`;
  const interval = intervals?.[metric]?.map(percent).join(" to ");
  const estimate = metrics && [
    html("strong", { class: "figure" }, percent(metrics[metric])),
    ` estimated ${name}`,
    interval && `, with a 95% interval from ${interval}`,
  ];
  return [
    html("p", {}, estimate || "Too few random rows have an answer to estimate how good it is."),
    muted(
      metrics && `Measured ${scored}. `,
      `Trained on ${count(rows, "labelled row")}, and saved in ${folder}.`,
    ),
  ];
}
