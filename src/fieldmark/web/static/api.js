// Calls to the server, and building elements. Text only ever goes in as text.

/** A refusal or no answer. `status` is 0 when the server was not reached. */
export class Trouble extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export async function call(path, options) {
  const response = await fetch(`/api/${path}`, options).catch(() => {
    throw new Trouble("The server does not answer. Is Fieldmark still running?", 0);
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw new Trouble(typeof detail === "string" ? detail : `The server refused the request (${response.status}).`, response.status);
}

export const get = async (path, query = {}) => (await call(`${path}?${new URLSearchParams(query)}`)).json();

export const send = (path, value) => call(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(value) });

export async function post(path, fields) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) if (value != null) body.append(name, value);
  return (await call(path, { method: "POST", body })).json();
}

export async function save(response, name) {
  element("a", { href: URL.createObjectURL(await response.blob()), download: name }).click();
}

/** @type {(id: string) => any} */
export const $ = (id) => document.getElementById(id);

/** @returns {any} */
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export const percent = (share) => (share > 0.995 && share < 1 ? "over 99%" : `${Math.round(100 * share)}%`);

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;

export function complain(error) {
  $("trouble").textContent = error?.message ?? "";
  $("trouble").hidden = !error;
}

// A name as nodes that can break after each underscore.
export const wrapping = (name) => String(name).split(/(?<=_)/).flatMap((piece) => [piece, element("wbr")]);

/** Wraps a request so that only its newest call counts: an earlier one's late reply or failure becomes undefined. */
export function newest(request) {
  let turn = 0;
  return async (...values) => {
    const own = ++turn;
    try {
      const reply = await request(...values);
      return own === turn ? reply : undefined;
    } catch (error) {
      if (own === turn) throw error;
    }
  };
}
