// The menus that say which of a file's columns plays which role.

import { button, el, option } from "./dom.js";

/** `read()` gives the chosen columns' names. They start as those that have this role. */
export function columnPicker({ role, caption, several }, columns) {
  const chosen = columns.filter((column) => column.role === role).map(({ name }) => name);
  return several ? anyOf(caption, columns, chosen, role === "counts") : oneOf(caption, columns, chosen);
}

function oneOf(caption, columns, [chosen]) {
  const menu = el("select", {}, option("", "None"), columns.map(({ name }) => option(name)));
  menu.value = chosen ?? "";
  return { element: el("label", {}, caption, menu), read: () => (menu.value ? [menu.value] : []) };
}

function anyOf(caption, columns, chosen, offerAll) {
  const boxes = columns.map(({ name }) =>
    el("input", { type: "checkbox", value: name, checked: chosen.includes(name) }),
  );
  const read = () => boxes.filter((box) => box.checked).map((box) => box.value);
  const summary = el("summary");
  const summarise = () => (summary.textContent = read().join(", ") || "None");
  const tickAll = () => {
    boxes.forEach((box, index) => (box.checked = columns[index].holds === "whole-numbers"));
    list.dispatchEvent(new Event("change", { bubbles: true }));
  };
  const list = el(
    "div",
    { onchange: summarise },
    offerAll && button("Every column of whole numbers", tickAll),
    boxes.map((box) => el("label", {}, box, box.value)),
  );
  summarise();
  const group = { class: "several", role: "group", "aria-label": caption };
  return { element: el("div", group, caption, el("details", {}, summary, list)), read };
}
