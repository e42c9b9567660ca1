// Shows the view that the address names, and starts each when it is first shown.

import { startChoose } from "./choose.js";
import { startCompare } from "./compare.js";
import { fill, option } from "./dom.js";
import { startEstimate } from "./estimate.js";
import { startForecast } from "./forecast.js";

const starters = new Map([
  ["estimate", startEstimate],
  ["forecast", startForecast],
  ["choose", startChoose],
  ["compare", startCompare],
]);
const started = new Set();

function route() {
  const name = starters.has(location.hash.slice(1)) ? location.hash.slice(1) : "estimate";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  }
  for (const view of document.querySelectorAll("[data-view]")) {
    view.hidden = view.dataset.view !== name;
    if (view.hidden || started.has(name)) continue;
    started.add(name);
    starters.get(name)(view);
  }
}

for (const menu of document.querySelectorAll("select[name=level]")) {
  fill(menu, [80, 90, 95, 99].map((level) => option(level / 100, `${level}%`))).value = 0.95;
}
addEventListener("hashchange", route);
route();
