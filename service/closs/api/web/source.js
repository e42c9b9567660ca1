// A form that starts from a table: taking the file, confirming its columns, and sending it.

import { columnPicker } from "./columns.js";
import { el, fill, option, part, plural } from "./dom.js";
import { notes, Report } from "./report.js";
import { call, callForJson, pause } from "./service.js";
import { table } from "./table.js";

/**
 * `roles` are {role, caption, several?, more?}, and `example` is {file, options, columns?}. `prepare()` runs
 * before each preview. `answer(request, name, signal)` resolves to what the report shows.
 */
export function tableForm(view, { roles, example, prepare, answer }) {
  part(view, "source").append(document.querySelector("#source").content.cloneNode(true));
  const report = new Report(view);
  const form = view.querySelector("form");
  const [paste, sheet, options] = ["paste", "sheet", "options"].map((name) => part(view, name));
  const chooser = form.querySelector("[type=file]");
  let file = null;
  let pickers = null;

  function columnQuery() {
    const query = sheet.value ? [["sheet", sheet.value]] : [];
    for (const { role, read } of pickers ?? []) {
      // "none" stops the service from taking a column that happens to bear the role's name.
      const names = read();
      if (!names.length && role !== "counts") names.push("none");
      query.push(...names.map((name) => [role, name]));
    }
    return [...query, ...filledIn(part(view, "reading"))];
  }

  function offerColumns(columns) {
    pickers = columns && roles.map((role) => ({ ...role, ...columnPicker(role, columns) }));
    const elements = (more) => pickers?.filter((p) => !p.more === !more).map((p) => p.element);
    fill(part(view, "roles"), elements(false));
    fill(part(view, "more"), elements(true));
    options.hidden = form.querySelector(".go").hidden = !columns;
  }

  function offerSheets(sheets, chosen) {
    fill(sheet, sheets.map((name) => option(name))).value = chosen;
    sheet.parentElement.hidden = sheets.length < 2;
  }

  async function preview(signal, columns = []) {
    await prepare?.();
    const reply = await callForJson("preview", { file, query: [...columnQuery(), ...columns], signal });
    if (!pickers) {
      offerSheets(reply.sheets, reply.sheet);
      offerColumns(reply.columns);
    }
    return understood(reply, roles);
  }

  /** A problem that one of the folded options would settle unfolds them. */
  async function show(work) {
    const outcome = await report.show(work);
    if (/\b(suppressed|dash|decimal|where|skip)=|\bpool\b/.test(outcome?.error?.message)) {
      part(view, "extras").open = true;
    }
  }

  function load(obtain, { options: presets = {}, columns } = {}) {
    // Nothing of the last table may be sent with the next, nor in its stead.
    offerColumns(null);
    offerSheets([], null);
    part(view, "columns").hidden = true;
    for (const input of part(view, "reading").querySelectorAll("[name]")) {
      if (input.type === "checkbox") input.checked = false;
      else input.value = "";
    }
    for (const name of Object.keys(example.options)) {
      const input = form.elements[name];
      if (name in presets || input.value === example.options[name]) input.value = presets[name] ?? "";
    }
    show(async (signal) => {
      const obtained = await obtain(signal);
      signal.throwIfAborted();
      file = obtained;
      part(view, "name").textContent = file.name;
      part(view, "columns").hidden = false;
      form.classList.add("loaded");
      return preview(signal, columns);
    });
  }

  // Copied at once, so that saving the file again cannot break a later download.
  function loadFile(given) {
    if (!given) return;
    paste.value = "";
    load(async () => new File([await given.arrayBuffer()], given.name));
  }

  chooser.addEventListener("change", () => {
    loadFile(chooser.files[0]);
    chooser.value = "";
  });
  acceptDrops(view, loadFile);
  paste.addEventListener("input", () => {
    if (!paste.value.trim()) return;
    load(async (signal) => (await pause(250, signal), new File([paste.value], "Pasted cells")));
  });
  part(view, "example").addEventListener("click", () => {
    paste.value = "";
    const obtain = async (signal) => (await call(`static/${example.file}`, { signal })).blob();
    load(async (signal) => new File([await obtain(signal)], example.file), example);
  });
  part(view, "columns").addEventListener("change", ({ target }) => {
    if (target === sheet) offerColumns(null);
    show(preview);
  });
  options.addEventListener("input", () => report.outdate());
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (!pickers) return;
    const request = { file, query: [...columnQuery(), ...filledIn(options)] };
    const name = `${file.name.replace(/\.\w+$/, "")}-${view.dataset.view}`;
    show((signal) => answer(request, name, signal)).then(() => report.reveal());
  });
}

/** The named fields that hold something, as query parameters: one for each line. */
function filledIn(root) {
  return [...root.querySelectorAll("[name]")]
    .filter((input) => !input.disabled && (input.type !== "checkbox" || input.checked))
    .flatMap(({ name, value }) => value.split("\n").map((line) => [name, line.trim()]))
    .filter(([, value]) => value);
}

function acceptDrops(view, take) {
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      if (view.hidden || !event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      view.classList.toggle("dragging", type === "dragover");
      if (type === "drop") take(event.dataTransfer.files[0]);
    });
  }
}

function understood(preview, roles) {
  const { columns, rows, lines, row_count, header_line, set_aside, notes: found } = preview;
  const tag = (column) => roles.find(({ role }) => role === column.role)?.caption;
  const cells = (rows) =>
    columns.map((column, index) => {
      const values = rows.map((row) => row[index]);
      return { name: column.name, tag: tag(column), text: true, values };
    });
  const line = (values) => ({ name: "Line", values, show: String });
  return {
    status: `${plural(row_count, "row")} under a header on line ${header_line}.`,
    content: [
      el("h2", {}, "Check the columns, then go on"),
      notes(found),
      table("First rows", [line(lines), ...cells(rows)]),
      set_aside.length > 0 &&
        table("Rows set aside", [
          line(set_aside.map((row) => row.line)),
          { name: "Why", text: true, values: set_aside.map((row) => row.reason) },
          ...cells(set_aside.map((row) => row.cells)),
        ]),
    ],
  };
}
