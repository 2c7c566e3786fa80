// Proposed classes, to accept, rename, merge or drop.

import {
  actions,
  button,
  count,
  dialog,
  directionOf,
  empty,
  fill,
  form,
  html,
  muted,
  percent,
} from "./dom.js";
import { changes, guarded, request, state, withQuery } from "./server.js";

const MAX_EXAMPLE_CHARACTERS = 200;

// `accept` is given the groups that are kept, under their new names.
export function groupsForm(groups, label, accept, ...otherActions) {
  const total = groups.reduce((sum, group) => sum + group.size, 0);
  const entries = groups.map((group, place) => ({
    group,
    keep: html("input", {
      type: "checkbox",
      checked: true,
      "aria-label": `Keep group ${place + 1}`,
    }),
    name: html("input", {
      value: group.name,
      required: true,
      maxlength: 200,
      dir: "auto",
      list: "group-names",
      "aria-label": `Name of group ${place + 1}`,
    }),
  }));
  const kept = () => entries.filter(({ keep }) => keep.checked);
  const names = html("datalist", { id: "group-names" });
  const submit = html("button", { class: "primary" });

  function draw() {
    for (const { keep, name } of entries) name.disabled = !keep.checked;
    const distinct = new Map(
      kept().map(({ name }) => [name.value.trim().toLowerCase(), name.value]),
    );
    fill(
      names,
      [...distinct.values()].map((value) => html("option", { value })),
    );
    fill(submit, label(distinct.size)).disabled = !distinct.size;
  }

  const line = ({ group, keep, name }) =>
    html(
      "li",
      {},
      actions(
        groups.length > 1 && keep,
        name,
        groups.length > 1 && total > 0 && muted(percent(group.size / total)),
      ),
      muted(group.keywords.join(", "), group.closest && `. Closest to “${group.closest}”.`),
      group.typical.map((text) =>
        html("p", { dir: directionOf(text) }, text.slice(0, MAX_EXAMPLE_CHARACTERS)),
      ),
    );
  const given = () =>
    kept().map(({ group, name }) => ({ name: name.value, examples: group.examples }));
  const element = form(
    guarded(() => accept(given())),
    html("ul", { class: "groups" }, entries.map(line)),
    names,
    html("div", { class: "actions pinned" }, submit, otherActions),
  );
  element.addEventListener("input", draw);
  // Enter in a name must not accept the names that are still to be read.
  element.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.matches("input") && groups.length > 1)
      event.preventDefault();
  });
  draw();
  return element;
}

export async function groupsScreen(main, signal) {
  const alone = html("a", { href: "#label" }, "Name the classes as I label");
  const title = html("h1", {}, "Which classes do you want?");
  const accept = async (groups) => {
    await request("POST", "groups", groups);
    location.hash = "#label";
  };

  async function draw() {
    const groups = state.hasGroups ? await request("GET", "groups") : [];
    if (signal.aborted) return;
    if (state.classes.length || (!groups.length && (state.hasGroups || state.problem))) {
      return location.replace("#label");
    }
    if (!groups.length)
      return fill(main, title, empty("Looking for groups of alike texts…"), alone);
    const use = (size) => `Use ${size} ${size === 1 ? "class" : "classes"}`;
    const how =
      "Untick a group to drop it, and give groups the same name to merge them. You can change all this later.";
    fill(
      main,
      title,
      muted(`The texts fall into ${count(groups.length, "group")}. ${how}`),
      groupsForm(groups, use, accept, alone),
    );
  }

  const isReady = (one) => Boolean(one.hasGroups || one.problem);
  changes.addEventListener("change", ({ detail }) => isReady(detail) !== isReady(state) && draw(), {
    signal,
  });
  await draw();
}

export const offerNewClass = guarded(async () => {
  const path = withQuery("groups", { new: true });
  const groups = await request("GET", path);
  const settle = async (accepted) => {
    await request("POST", path, accepted);
    box.close();
  };
  const dismiss = button(
    "It needs no class",
    guarded(() => settle([])),
  );
  const box = dialog(
    "These texts fit no class",
    groupsForm(groups, () => "Add this class", settle, dismiss),
  );
});
