// Moving c: what the units gain and what their total pays.

import { charts } from "./charts.js";
import { el, number, percent } from "./dom.js";
import { figures, Report } from "./report.js";
import { callForJson, pause } from "./service.js";

export function startChoose(view) {
  const report = new Report(view);
  const form = view.querySelector("form");
  const { units, total_mean, c, slider, tolerance_percent } = form.elements;
  const table = () => ({ units: units.valueAsNumber, total_mean: total_mean.valueAsNumber });
  let chart = null;

  // The slider runs over log10(1 + c).
  function placeSlider() {
    slider.max = Math.max(2, Math.ceil(Math.log10(10 * (units.valueAsNumber || 1))));
    slider.value = Math.log10(1 + c.valueAsNumber);
    slider.ariaValueText = `c = ${c.value}`;
  }

  async function weigh(signal) {
    const method = { name: "c-loss", c: c.valueAsNumber };
    const { units, total_mean } = table();
    const reply = await callForJson("risk", { json: { method, units, total_mean }, signal });
    return { method, units, total_mean, summary: tradeOff(method.c, reply.saving_percent) };
  }

  // The figures follow the slider at once, and the chart when it comes to rest.
  async function moved(signal) {
    const { method, units, total_mean, summary } = await weigh(signal);
    const holder = el("div", {}, chart);
    const highest = 3 * Math.max(total_mean, units);
    const total_means = Array.from({ length: 120 }, (_, step) => highest * ((step + 1) / 120) ** 2);
    const request = { json: { method, units, total_means } };
    pause(150, signal).then(
      async () => {
        const curve = charts("risk/curve", request, { savings: "Risk curve" }, { signal, name: "risk" });
        await curve.ready;
        if (!signal.aborted) holder.replaceChildren((chart = curve.element));
      },
      () => {},
    );
    return { status: "Exact risks of c-loss, against those of the raw counts.", content: [summary, holder] };
  }

  async function found(signal) {
    const json = { ...table(), tolerance_percent: tolerance_percent.valueAsNumber };
    const reply = await callForJson("choose-c", { json, signal });
    // Rounded up, to stay within the tolerance.
    c.value = Math.ceil(reply.c * 1000) / 1000;
    placeSlider();
    const { summary } = await weigh(signal);
    const curve = charts("choose-c", { json }, { "trade-off": "Trade-off" }, { signal });
    await curve.ready;
    chart = curve.element;
    const status = `The smallest c at which the total pays at most ${json.tolerance_percent}%.`;
    return { status, content: [summary, chart] };
  }

  form.addEventListener("input", ({ target }) => {
    if (target === tolerance_percent) return;
    if (target === slider) {
      c.value = Number((10 ** slider.valueAsNumber - 1).toPrecision(3));
      slider.ariaValueText = `c = ${c.value}`;
    } else placeSlider();
    const complete = [units, total_mean, c].every((input) => input.validity.valid);
    const waiting = async () => ({ status: "Give two units or more, the events expected, and c." });
    report.show(complete ? moved : waiting);
  });
  // Enter in any other field would replace the c just typed.
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && [units, total_mean, c, slider].includes(event.target)) {
      event.preventDefault();
    }
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    report.show(found).then(() => report.reveal());
  });
  placeSlider();
  report.show(moved);
}

function tradeOff(c, { weighted, total }) {
  return figures(
    ["c", number(c)],
    ["The units gain", percent(weighted), "less weighted squared error"],
    total > 0
      ? ["The total gains", percent(total), "less squared error"]
      : ["The total pays", percent(-total), "more squared error", true],
  );
}
