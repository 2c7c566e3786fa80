// Add, describe, rename, merge, split and delete classes.

import {
  actions,
  button,
  count,
  dialog,
  empty,
  field,
  fill,
  form,
  html,
  muted,
  speak,
} from "./dom.js";
import { groupsForm } from "./groups.js";
import { guarded, nameOf, request, state } from "./server.js";

const UNNAMED = { name: "", size: 0, keywords: [], typical: [], examples: [] };

export function manageClasses() {
  const body = html("div");

  function list() {
    const line = (one) =>
      html(
        "li",
        { class: "spread" },
        html(
          "span",
          { class: "name" },
          html("bdi", {}, one.name),
          html("small", { dir: "auto" }, one.description),
        ),
        html("span", { class: "muted" }, count(one.rows, "row")),
        button("Edit", () => edit(one), { "aria-label": `Edit ${one.name}` }),
      );
    const add = button("Add a class", () => edit({ name: "", description: "" }), {
      class: "primary",
    });
    fill(
      body,
      add,
      state.classes.length
        ? html("ul", {}, state.classes.map(line))
        : empty("There are no classes yet."),
    );
    add.focus();
  }

  const send = guarded(async (method, path, given) => {
    await request(method, path, given);
    speak("Saved.");
    list();
  });

  const split = guarded(async (one) => {
    const path = `groups?split=${one.id}`;
    const found = await request("GET", path);
    const accept = (groups) => send("POST", path, groups);
    fill(
      body,
      muted(
        `Name the parts of “${one.name}”. You will be asked about its ${count(one.rows, "row")} again. This cannot be undone.`,
      ),
      groupsForm(
        found.length > 1 ? found : [UNNAMED, UNNAMED],
        (size) => `Split into ${size}`,
        accept,
        button("Back", list),
      ),
    );
    body.querySelector("[list]").focus();
  });

  function remove(one) {
    const fate = state.multiLabel ? "lose this label" : "be asked about again";
    const question = `Delete "${one.name}"? Its ${count(one.rows, "row")} will ${fate}. This cannot be undone.`;
    if (!one.rows || confirm(question)) send("DELETE", `classes/${one.id}`);
  }

  function edit(one) {
    const name = html("input", { value: one.name, required: true, maxlength: 200, dir: "auto" });
    const description = html("input", { value: one.description, maxlength: 2000, dir: "auto" });
    const given = () => ({ name: name.value, description: description.value });
    const others = state.classes.filter((other) => other.id !== one.id);
    const into = html(
      "select",
      { required: true },
      html("option", { value: "" }, "Choose a class"),
      others.map((other) => html("option", { value: other.id }, other.name)),
    );
    const merge = () => {
      const question = `Give the ${count(one.rows, "row")} of "${one.name}" to "${nameOf(Number(into.value))}"?`;
      if (confirm(`${question} This cannot be undone.`))
        send("POST", `classes/${one.id}/merge/${into.value}`);
    };
    fill(
      body,
      form(
        () => send(one.id ? "PUT" : "POST", one.id ? `classes/${one.id}` : "classes", given()),
        field("Name", name),
        field("Description, which the model reads too", description),
        actions(html("button", { class: "primary" }, "Save"), button("Back", list)),
      ),
      Boolean(one.id && others.length) &&
        form(merge, field("Or merge it into", into), actions(html("button", {}, "Merge"))),
      one.id &&
        actions(
          button("Split…", () => split(one)),
          button("Delete", () => remove(one)),
        ),
    );
    name.focus();
  }

  dialog("Classes", body);
  list();
}
