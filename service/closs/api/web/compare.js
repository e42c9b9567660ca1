// Comparing methods by simulation, as a job that can be watched and cancelled.

import { charts } from "./charts.js";
import { button, el, methodName, number, part, percent, plural } from "./dom.js";
import { methodPicker, numbersIn, poissonMethods } from "./methods.js";
import { notes, Report } from "./report.js";
import { call, callForJson, pause, Problem } from "./service.js";
import { table } from "./table.js";

const LOSSES = { c_loss: "c-Loss", weighted: "Weighted", squared: "Squared", total: "Total" };
const FIRST = [{ name: "auto" }, { name: "c-loss", c: 3 }, { name: "clevenson-zidek" }];

export function startCompare(view) {
  const report = new Report(view);
  const form = view.querySelector("form");
  const running = part(view, "running");
  const progress = running.querySelector("progress");
  const pickers = new Set();

  async function add(...methods) {
    try {
      const offered = (await poissonMethods()).filter(({ gives }) => gives.includes("simulation"));
      for (const method of methods) {
        const picker = methodPicker(offered, method);
        const remove = () => {
          pickers.delete(picker);
          entry.remove();
          report.outdate();
          part(view, "add").focus();
        };
        const cross = button("×", remove, { "aria-label": "Remove this method" });
        const entry = el("div", { class: "entry" }, picker.element, cross);
        pickers.add(picker);
        part(view, "methods").append(entry);
      }
    } catch (error) {
      report.show(() => Promise.reject(error));
    }
  }

  function request() {
    const value = (name) => form.elements[name].valueAsNumber;
    const means = numbersIn(form.elements.means.value);
    const [units, low, high] = ["units", "low", "high"].map(value);
    return {
      ...(means.length ? { means } : { scenario: { distribution: "uniform", units, low, high } }),
      methods: [...pickers].map((picker) => picker.read()),
      replicates: value("replicates"),
      c: value("c"),
      ...(form.elements.seed.value && { seed: value("seed") }),
    };
  }

  async function simulate(signal) {
    running.hidden = false;
    progress.removeAttribute("value");
    try {
      const job = await run(request(), signal, (share) => (progress.value = share));
      if (job.status === "cancelled") return { status: "Cancelled." };
      if (job.status === "failed") {
        throw new Problem({ title: "The simulation failed", detail: job.error });
      }
      return await present(job, signal);
    } finally {
      if (!signal.aborted) running.hidden = true;
    }
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    report.show(simulate).then(() => running.hidden && report.reveal());
  });
  form.addEventListener("input", () => report.outdate());
  form.elements.means.addEventListener("input", ({ target }) => {
    for (const input of part(view, "scenario").querySelectorAll("input")) {
      input.disabled = target.value.trim() !== "";
    }
  });
  part(view, "add").addEventListener("click", () => {
    report.outdate();
    add({ name: "peng" });
  });
  part(view, "cancel").addEventListener("click", () => {
    running.hidden = true;
    form.querySelector(".primary").focus();
    report.show(async () => ({ status: "Cancelled." }));
  });
  add(...FIRST);
}

/** The job once it has ended. It is cancelled if `signal` aborts or the page closes before then. */
async function run(json, signal, onProgress) {
  // Never aborted: a job whose id did not arrive could not be cancelled.
  let job = await callForJson("simulate", { json, headers: { Prefer: "respond-async" } });
  const unfinished = () => ["queued", "running"].includes(job.status);
  const cancel = () => call(`jobs/${job.id}`, { method: "DELETE", keepalive: true }).catch(() => {});
  addEventListener("pagehide", cancel);
  try {
    for (let wait = 100; unfinished(); wait = Math.min(1.3 * wait, 1000)) {
      await pause(wait, signal);
      job = await callForJson(`jobs/${job.id}`, { signal });
      onProgress(job.progress);
    }
    return job;
  } finally {
    removeEventListener("pagehide", cancel);
    if (unfinished()) cancel();
  }
}

async function present({ id, result }, signal) {
  const { results, replicates, seed } = result;
  const chart = charts(`jobs/${id}`, {}, LOSSES, { signal, name: "savings" });
  await chart.ready;
  const savings = Object.entries(LOSSES).map(([loss, name]) => {
    const all = results.map(({ saving_percent }) => saving_percent[loss]);
    return {
      name,
      values: all.map(({ estimate }) => estimate),
      show: (value, row) => `${percent(value)} ± ${number(Number(all[row].standard_error.toPrecision(2)))}`,
    };
  });
  const methods = { name: "Method", text: true, values: results.map((r) => methodName(r.method)) };
  return {
    status: `${plural(replicates, "replicate")}, seed ${seed}.`,
    content: [
      notes(result.notes),
      chart.element,
      table("Error saved against the raw counts, ± one standard error", [methods, ...savings]),
    ],
  };
}
