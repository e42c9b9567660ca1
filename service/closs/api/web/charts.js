// A result's charts and downloads. A chart is an image, so nothing in it can reach the page.

import { button, el, fill } from "./dom.js";
import { problem } from "./report.js";
import { call } from "./service.js";

const phone = matchMedia("(max-width: 36rem)");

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
    const src = URL.createObjectURL(await svg(phone.matches ? `${chart}-narrow` : chart));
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
  const bar = [
    names.length > 1 && el("div", { class: "switch", role: "group", "aria-label": "Chart" }, switches),
    el("div", {}, el("span", { class: "hint" }, "Download"), downloads),
  ];
  phone.addEventListener("change", () => reported(display(current)), { signal });
  const element = el("div", {}, el("div", { class: "bar" }, bar), trouble, figure);
  return { element, ready: reported(display(names[0])) };
}
