// The parts that the tables of estimates and of forecasts share.

import { number } from "./dom.js";
import { table } from "./table.js";

export const level = (interval) => `${number(100 * interval.level)}%`;

export const unitColumn = (labels, values) =>
  labels
    ? { name: "Unit", text: true, values: labels }
    : { name: "Unit", values: values.map((_, index) => index + 1) };

export const limitColumns = ({ lower, upper }) => [
  lower && { name: "Lower", values: lower },
  upper && { name: "Upper", values: upper },
];

/** A table for each group column; `fields` maps the reply's names to headings. */
export const groupTables = (groups, fields) =>
  Object.entries(groups ?? {}).map(([name, group]) =>
    table(`Events by ${name}`, [
      { name, text: true, values: group.labels },
      ...Object.entries(fields).map(([field, name]) => ({
        name,
        values: group[field],
        main: field !== "observed",
      })),
      ...limitColumns(group),
    ]),
  );
