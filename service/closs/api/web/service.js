// Calls to the service: its key, its problems, and keeping late replies from overtaking new ones.

export class Problem extends Error {
  constructor({ title, detail, errors = [] }) {
    super(detail ?? title);
    this.title = title;
    this.errors = errors;
  }
}

let key = sessionStorage.getItem("key");
let asking = null;

/** Resolves to whether a key was given. Calls refused together share one question. */
function askForKey() {
  const dialog = document.querySelector("dialog");
  const form = dialog.querySelector("form");
  asking ??= new Promise((resolve) => {
    dialog.querySelector(".hint").textContent = key
      ? "That key was refused. Try another."
      : "It is kept until you close this tab.";
    dialog.returnValue = "";
    dialog.onclose = () => {
      const given = dialog.returnValue === "use";
      if (given) sessionStorage.setItem("key", (key = form.elements.key.value.trim()));
      form.reset();
      asking = null;
      resolve(given);
    };
    dialog.showModal();
  });
  return asking;
}

/** The successful response to a request with `json` or a `file`, or else a thrown Problem. */
export async function call(path, { query = [], json, file, headers, method, ...rest } = {}) {
  const search = new URLSearchParams(query).toString();
  let body;
  if (file) (body = new FormData()).append("file", file);
  if (json) body = new Blob([JSON.stringify(json)], { type: "application/json" });
  for (;;) {
    const used = key;
    const response = await fetch(search ? `${path}?${search}` : path, {
      method: method ?? (body ? "POST" : "GET"),
      headers: { ...headers, ...(used && { Authorization: `Bearer ${used}` }) },
      body,
      ...rest,
    }).catch((error) => {
      rest.signal?.throwIfAborted();
      const detail = `Check that it is running, then try again (${error.message}).`;
      throw new Problem({ title: "The service did not answer", detail });
    });
    if (response.ok) return response;
    if (response.status === 401 && (key !== used || (await askForKey()))) continue;
    const described = response.headers.get("Content-Type")?.includes("problem+json");
    const bare = { title: "The request failed", detail: `The reply was HTTP ${response.status}.` };
    throw new Problem(described ? await response.json() : bare);
  }
}

export async function callForJson(path, options) {
  const reply = await (await call(path, options)).json();
  options?.signal?.throwIfAborted();
  return reply;
}

/** A function that gives a fresh signal, and aborts the one that it gave before. */
export function successive() {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
}

export function pause(milliseconds, signal) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds)).then(() =>
    signal?.throwIfAborted(),
  );
}
