// A menu of methods, with fields for the chosen one's parameters, all from the service's catalogue.

import { el, fill, option } from "./dom.js";
import { callForJson } from "./service.js";

let catalogue;

export async function poissonMethods() {
  catalogue ??= (await callForJson("methods")).methods.filter((m) => m.family === "poisson");
  return catalogue;
}

/** `read()` gives the method as an object, without the parameters that were left blank. */
export function methodPicker(methods, { name: first, ...preset }, onChoice) {
  const menu = el("select", { onchange: () => describe({}) }, methods.map((m) => option(m.name)));
  const summary = el("p", { class: "hint" });
  const parameters = el("div");
  let fields = [];

  function describe(values) {
    const method = methods[menu.selectedIndex];
    const { properties, required = [] } = method.parameters;
    onChoice?.(method);
    summary.textContent = method.summary.replaceAll("`", "");
    fields = Object.entries(properties)
      .filter(([name]) => name !== "name")
      .map(([name, schema]) => field(name, schema, required.includes(name), values[name]))
      .filter(Boolean);
    const grid = el("div", { class: "fields" }, fields.map(({ label }) => label));
    const open = required.length > 0 || Object.keys(values).length > 0;
    const details = el("details", { open }, el("summary", {}, "Parameters"), grid);
    fill(parameters, fields.length > 0 && details);
  }

  menu.value = first;
  describe(preset);
  return {
    element: el("div", {}, el("label", {}, "Method", menu), summary, parameters),
    read: () => Object.assign({ name: menu.value }, ...fields.map(({ read }) => read())),
  };
}

/** A schema and all of its alternatives. */
const branches = (schema) => [schema, ...(schema.anyOf ?? schema.oneOf ?? []).flatMap(branches)];

/** Numbers split at spaces, at semicolons or at ", ". A word is kept for the service to refuse. */
export const numbersIn = (text) =>
  text
    .split(/,?\s+|;|,$/)
    .filter(Boolean)
    .map((word) => (Number.isFinite(Number(word)) ? Number(word) : word));

function field(name, schema, required, value) {
  const all = branches(schema);
  const allows = (...types) => all.some(({ type }) => types.includes(type));
  const choices = allows("boolean") ? [true, false] : all.find((branch) => branch.enum)?.enum;
  const shared = { required, title: all.find(({ description }) => description)?.description };
  let [input, convert] = [null, String];
  if (choices) {
    const blank = option("", `${schema.default ?? ""}`);
    const others = choices.filter((choice) => choice !== schema.default);
    input = el("select", shared, blank, others.map((choice) => option(`${choice}`)));
    convert = (text) => choices.find((choice) => `${choice}` === text);
  } else if (allows("number", "integer")) {
    input = el("input", { ...shared, type: "number", step: "any", placeholder: schema.default, value });
    convert = Number;
  } else if (allows("array")) {
    input = el("input", { ...shared, placeholder: "1 2 3" });
    convert = numbersIn;
  } else if (allows("string")) {
    input = el("input", { ...shared, placeholder: schema.default });
  }
  return (
    input && {
      label: el("label", {}, name.replaceAll("_", " "), input),
      read: () => (input.value === "" ? {} : { [name]: convert(input.value) }),
    }
  );
}
