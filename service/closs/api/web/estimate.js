// From a table of counts to estimates.

import { charts } from "./charts.js";
import { el, methodName, number, part, plural, range } from "./dom.js";
import { methodPicker, poissonMethods } from "./methods.js";
import { figures, notes } from "./report.js";
import { callForJson } from "./service.js";
import { tableForm } from "./source.js";
import { table } from "./table.js";
import { groupTables, level, limitColumns, unitColumn } from "./units.js";

const ROLES = [
  { role: "counts", caption: "Counts of events" },
  { role: "exposure", caption: "Population or time" },
  { role: "labels", caption: "Unit names", several: true },
  { role: "groups", caption: "Totals by", several: true },
  { role: "periods", caption: "Periods, to pool" },
  { role: "strata", caption: "Strata, such as age" },
  { role: "covariates", caption: "Covariates", several: true, more: true },
];
const EXAMPLE = {
  file: "invented-districts.csv",
  columns: [["groups", "Region"]],
  options: { per: "100000", threshold: "overall" },
};
const CHARTS = { estimates: "Estimates", funnel: "Funnel" };

export function startEstimate(view) {
  let picker;

  async function prepare() {
    const methods = await poissonMethods();
    const { threshold } = view.querySelector("form").elements;
    const offerFlags = ({ gives }) => (threshold.disabled = !gives.includes("posterior"));
    picker ??= methodPicker(methods, { name: "auto" }, offerFlags);
    if (!picker.element.isConnected) part(view, "method").append(picker.element);
  }

  async function answer({ file, query }, name, signal) {
    const { name: method, ...parameters } = picker.read();
    const pairs = Object.entries(parameters).flatMap(([key, all]) => [all].flat().map((v) => [key, v]));
    const request = { file, query: [...query, ["method", method], ...pairs] };
    const reply = await callForJson("estimate", { ...request, signal });
    const chart = charts("estimate", request, CHARTS, { signal, name, formats: ["csv", "xlsx"] });
    return {
      status: `${plural(reply.estimates.length, "unit")}, estimated by ${methodName(reply.method)}.`,
      content: [summary(reply), notes(reply.notes), chart.element, tables(reply)],
    };
  }

  tableForm(view, { roles: ROLES, example: EXAMPLE, prepare, answer });
}

function summary({ total, interval, exceedance, guarantee }) {
  const flagged = exceedance?.flagged.filter(Boolean).length;
  const above = exceedance && `probably above ${number(exceedance.threshold)}`;
  return [
    figures(
      ["Events observed", number(total.observed)],
      ["Events estimated", number(total.estimate), interval && `${level(interval)} interval ${range(total)}`],
      exceedance && ["Units flagged", number(flagged), above, flagged > 0],
    ),
    guarantee && el("p", { class: "hint" }, guarantee.statement),
  ];
}

function tables({ labels, raw, estimates, interval, expected, exceedance, groups }) {
  const chance = (p) => (p > 0.999 ? "> 0.999" : p < 0.001 ? "< 0.001" : p.toFixed(3));
  const columns = [
    unitColumn(labels, estimates),
    expected && { name: "Expected", values: expected, show: number },
    { name: "Raw", values: raw },
    { name: "Estimate", values: estimates, main: true },
    ...limitColumns(interval ?? {}),
    exceedance && { name: "Chance above", values: exceedance.probability, show: chance },
    exceedance && { name: "Flagged", values: exceedance.flagged, show: (is) => (is ? "yes" : "no") },
  ];
  return [
    table(expected ? "Ratios to the expected counts" : "Estimates", columns, exceedance?.flagged),
    groupTables(groups, { observed: "Observed", estimate: "Estimate" }),
  ];
}
