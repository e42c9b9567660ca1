// From a history of counts to a forecast and a budget.

import { charts } from "./charts.js";
import { el, number, percent, plural, range } from "./dom.js";
import { figures, notes } from "./report.js";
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
  const { labels, forecasts, interval, total, cost, allocation, groups, periods, backtest } = reply;
  const chart = charts("forecast", request, CHARTS, { signal, name, formats: ["csv", "xlsx"] });
  const risk = cost?.overspend_probability;
  const coming = periods.length > 1 ? `${periods[0]} to ${periods.at(-1)}, in all` : periods[0];
  return {
    status: `${plural(forecasts.length, "unit")} forecast for ${coming}.`,
    content: [
      figures(
        ["Events forecast", number(total.forecast), interval && `${level(interval)} interval ${range(total)}`],
        cost && ["Expected cost", number(cost.expected)],
        cost?.needed != null && ["Budget needed", number(cost.needed), `to be ${level(interval)} sure`],
        risk != null && ["Chance of overspending", chance(risk), "on the budget given", true],
      ),
      notes(reply.notes),
      chart.element,
      backtest && el("p", { class: "hint" }, record(backtest)),
      table("Forecasts", [
        unitColumn(labels, forecasts),
        { name: "Forecast", values: forecasts, main: true },
        ...limitColumns(interval ?? {}),
        allocation && { name: "Events funded", values: allocation },
      ]),
      groupTables(groups, { forecast: "Forecast" }),
    ],
  };
}

const chance = (p) => (p < 0.001 ? "< 0.1%" : p > 0.999 ? "> 99.9%" : percent(100 * p));

const record = ({ periods, unit_error }) =>
  `Tried on the last ${plural(periods.length, "period")}, a unit's forecast was off by ` +
  `${number(unit_error.forecast)} events on average; repeating the period before was off by ` +
  `${number(unit_error.last_period)}.`;
