// Train the full model, try it, and take the files away.

import { button, count, fill, html, muted, percent, speak } from "./dom.js";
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
  const running = () =>
    html(
      "div",
      { class: "actions" },
      progress,
      button("Cancel", () => send("DELETE", "finish")),
      stage,
    );
  const start = (label, step, status, properties) =>
    button(label, () => send("POST", `finish/${step}`), {
      disabled: Boolean(status.running),
      ...properties,
    });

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
    const { summary, outcome } = status;
    fill(
      training,
      summary
        ? describe(summary, status.folder)
        : html(
            "p",
            {},
            `It learns from your ${count(state.answered, "answer")} and the unlabelled texts, in a minute or a few.`,
          ),
      outcome && html("p", { class: "warning" }, outcome),
      status.running === "train"
        ? running()
        : html(
            "div",
            { class: "actions" },
            start(summary ? "Train again" : "Train the model", "train", status, {
              class: "primary",
            }),
            summary && html("a", { href: link("/report"), target: "_blank" }, "Open its report"),
          ),
    );
    fill(
      files,
      html("p", {}, html("a", { href: link("/download/labelled") }, "Download the labelled rows")),
      muted(`Your answers alone. They are also kept up to date in ${state.output}.`),
      status.running === "predict"
        ? running()
        : html(
            "div",
            { class: "actions" },
            start(
              status.hasPredictions
                ? "Predict again, with your latest answers"
                : "Predict every row",
              "predict",
              { running: status.running || !summary },
            ),
            status.hasPredictions &&
              html(
                "a",
                { href: link("/download/predictions") },
                "Download every row with predictions",
              ),
          ),
      muted(
        summary
          ? "Your answers and the model's predictions are in separate columns."
          : "Train the model first.",
      ),
    );
    trial.hidden = !summary;
    fill(commands, status.commands.join("\n\n"));
    focused?.querySelector("button:enabled, a")?.focus();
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
  const onsubmit = (event) => {
    event.preventDefault();
    classify();
  };
  const section = (title, ...children) =>
    html("section", { class: "card" }, html("h2", {}, title), children);
  const trial = section(
    "Try it",
    html("form", { class: "actions", onsubmit }, typed, html("button", {}, "Classify")),
    answer,
  );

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

function describe({ rows, metrics, intervals, scored }, folder) {
  const [metric, name] = state.multiLabel ? ["f1_micro", "F1"] : ["accuracy", "accuracy"];
  const interval = intervals?.[metric]?.map(percent).join(" to ");
  return [
    html(
      "p",
      {},
      metrics
        ? [
            html("strong", { class: "figure" }, percent(metrics[metric])),
            ` estimated ${name}`,
            interval ? `, with a 95% interval from ${interval}` : "",
          ]
        : "There are too few answers to estimate how good it is.",
    ),
    muted(
      metrics && `Measured ${scored}. `,
      `Trained on ${count(rows, "labelled row")}, and saved in ${folder}.`,
    ),
  ];
}
