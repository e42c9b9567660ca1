// From a history of counts to a forecast and a budget.

import { number, percent, plural, range } from "./dom.js";
import { charts, figures, notes } from "./report.js";
import { callForJson } from "./service.js";
import { tableForm } from "./source.js";
import { table } from "./table.js";
import { groupTables, level, limitColumns, unitColumn } from "./units.js";

const ROLES = [
  { role: "counts", caption: "Counts of events", several: true },
  { role: "labels", caption: "Unit names", several: true },
  { role: "periods", caption: "Periods" },
  { role: "exposure", caption: "Population or time" },
  { role: "groups", caption: "Totals by", several: true },
];
const EXAMPLE = { file: "invented-callouts.csv", options: { unit_cost: "450", budget: "120000" } };
const CHARTS = { total: "Total", units: "Units" };

export function startForecast(view) {
  tableForm(view, { roles: ROLES, example: EXAMPLE, answer });
}

async function answer(request, name, signal) {
  const reply = await callForJson("forecast", { ...request, signal });
  const { labels, forecasts, interval, total, cost, allocation, groups } = reply;
  const chart = charts("forecast", request, CHARTS, { signal, name, formats: ["csv", "xlsx"] });
  const risk = cost?.overspend_probability;
  return {
    status: `${plural(forecasts.length, "unit")} forecast.`,
    content: [
      figures(
        ["Events forecast", number(total.forecast), interval && `${level(interval)}: ${range(total)}`],
        cost && ["Expected cost", number(cost.expected)],
        cost?.needed != null && ["Budget needed", number(cost.needed), `to be ${level(interval)} sure`],
        risk != null && ["Chance of overspending", percent(100 * risk), "on the budget given"],
      ),
      notes(reply.notes),
      chart.element,
      table("Forecasts", [
        unitColumn(labels, forecasts),
        { name: "Forecast", values: forecasts },
        ...limitColumns(interval ?? {}),
        allocation && { name: "Events funded", values: allocation },
      ]),
      groupTables(groups, { forecast: "Forecast" }),
    ],
  };
}
