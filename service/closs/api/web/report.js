// The panel beside each form, and what goes in it: figures, notes, problems, charts and downloads.

import { button, el, fill, number, part } from "./dom.js";
import { call, successive } from "./service.js";

export class Report {
  #next = successive();
  #status = el("p", { role: "status" });
  #problem = el("div", { role: "alert" });
  #results = el("div", { class: "results" });

  constructor(view) {
    this.panel = part(view, "report");
    this.panel.classList.add("report");
    fill(this.#results, [...this.panel.childNodes]);
    fill(this.panel, this.#status, this.#problem, this.#results);
  }

  /**
   * Shows the {status, content} that `work(signal)` resolves to, or the problem that it throws.
   * Newer work aborts older, whose outcome is then never shown.
   */
  async show(work) {
    const signal = this.#next();
    this.panel.ariaBusy = true;
    const outcome = await work(signal).catch((error) => ({ error }));
    if (signal.aborted) return;
    this.panel.ariaBusy = false;
    this.#status.textContent = outcome.status ?? "";
    fill(this.#problem, outcome.error && problem(outcome.error));
    fill(this.#results, outcome.content);
  }

  /** On a phone the panel is below the form, out of sight. */
  reveal() {
    const { top } = this.panel.getBoundingClientRect();
    if (top < 0 || top > innerHeight / 2) this.panel.scrollIntoView();
  }
}

export function problem({ title = "Something went wrong", message, errors = [] }) {
  const item = ({ pointer, line, column, message }) => {
    const inFile = [line != null && `line ${line}`, column != null && `column “${column}”`];
    const place = inFile.filter(Boolean).join(", ") || pointer?.replace(/^#?\/?/, "");
    return el("li", {}, place && `${place}: `, message);
  };
  const list = errors.length > 1 && el("ul", {}, errors.map(item));
  return el("div", { class: "problem" }, el("strong", {}, title), el("p", {}, message), list);
}

/** Each figure is [name, value, remark]; falsy ones are skipped. */
export function figures(...all) {
  const figure = ([name, value, remark]) =>
    el("div", {}, el("dt", {}, name), el("dd", {}, value, remark && el("small", {}, remark)));
  return el("dl", { class: "figures" }, all.filter(Boolean).map(figure));
}

export function notes(all = []) {
  const lines = (rows) => {
    const more = rows.length > 10 ? ` and ${number(rows.length - 10)} more` : "";
    return ` (line${rows.length > 1 ? "s" : ""} ${rows.slice(0, 10).join(", ")}${more})`;
  };
  const item = ({ message, rows }) => el("li", {}, message, rows?.length > 0 && lines(rows));
  return all.length > 0 && el("ul", { class: "notes", "aria-label": "Notes" }, all.map(item));
}

/**
 * The charts of one request, given as {chart: caption}, with buttons to switch between them and to
 * download the chart and any other `formats`. `signal` ends their life.
 */
export function charts(path, request, captions, { signal, formats = [], name = path }) {
  const fetchAs = async (more, signal) => {
    const query = [...(request.query ?? []), ...Object.entries(more)];
    return (await call(path, { ...request, query, signal })).blob();
  };
  const figure = el("figure");
  const trouble = el("div", { role: "alert" });
  const drawn = new Map();
  const names = Object.keys(captions);
  let current;

  async function svg(chart) {
    if (!drawn.has(chart)) drawn.set(chart, await fetchAs({ format: "svg", chart }, signal));
    return drawn.get(chart);
  }

  async function display(chart) {
    current = chart;
    switches.forEach((one, index) => (one.ariaPressed = names[index] === chart));
    const src = URL.createObjectURL(await svg(chart));
    const image = el("img", { src, alt: `Chart: ${captions[chart]}` });
    await image.decode();
    signal.addEventListener("abort", () => URL.revokeObjectURL(src));
    if (current === chart) fill(figure, image);
  }

  async function download(format) {
    const blob = await (format === "svg" ? svg(current) : fetchAs({ format }));
    const href = URL.createObjectURL(blob);
    el("a", { href, download: `${name}.${format}` }).click();
    URL.revokeObjectURL(href);
  }

  const reported = (work) =>
    work.then(
      () => fill(trouble),
      (error) => signal.aborted || fill(trouble, problem(error)),
    );
  const switches = names.map((chart) => button(captions[chart], () => reported(display(chart))));
  const downloads = [...formats, "svg"].map((format) => {
    const label = format.toUpperCase();
    return button(label, () => reported(download(format)), { "aria-label": `Download ${label}` });
  });
  const bar = [names.length > 1 && switches, el("span", { class: "hint" }, "Download"), downloads];
  const element = el("div", {}, el("div", { class: "bar" }, bar), trouble, figure);
  return { element, ready: reported(display(names[0])) };
}
