// Calls to the server, and building elements. Text only ever goes in as text.

/** A refusal or no answer. `status` is 0 when the server is not there, and −1 when only this request failed. */
export class Trouble extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

const POLL = 1000; // milliseconds between two looks for a stopped server

/**
 * Whether the server has stopped, or has been started again with another token.
 * @param {{status?: number}} error
 */
export const isAway = (error) => error.status === 0 || error.status === 403;

/** @type {Promise<void> | null} */
let waiting = null;

/** Resolves once the server lets this page in again. */
export function serverBack() {
  const isBack = () => fetch(import.meta.url, { method: "HEAD" }).then((reply) => reply.ok, () => false);
  async function wait() {
    do await new Promise((done) => setTimeout(done, POLL));
    while (!(await isBack()));
    waiting = null;
  }
  waiting ??= wait();
  return waiting;
}

export async function call(path, options) {
  const response = await fetch(`/api/${path}`, options).catch(async () => {
    const there = await fetch(import.meta.url, { method: "HEAD" }).then(() => true, () => false);
    throw there ? new Trouble("The request was cut off, though the server is running.", -1) : new Trouble("The server does not answer. Is Fieldmark still running?", 0);
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw new Trouble(typeof detail === "string" ? detail : `The server ${response.status < 500 ? "refused" : "failed at"} the request (${response.status}).`, response.status);
}

export const get = async (path, query = {}) => (await call(`${path}?${new URLSearchParams(query)}`)).json();

export const send = (path, value) => call(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(value) });

export async function post(path, fields, signal) {
  const body = new FormData();
  for (const [name, values] of Object.entries(fields)) for (const value of [values ?? []].flat()) body.append(name, value);
  return (await call(path, { method: "POST", body, signal })).json();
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

export const percent = (share) => (share > 0.995 && share < 1 ? "over 99%" : share > 0 && share < 0.005 ? "under 1%" : `${Math.round(100 * share)}%`);

export const sentence = (text, end = ".") => text[0].toUpperCase() + text.slice(1) + end;

/** Lays a node over a box of its parent, which shows the `frame`. Both are [x, y, width, height]. */
export function placeBox(node, box, frame) {
  const [x, y, width, height] = box;
  const share = (length, axis) => `${(100 * length) / frame[2 + axis]}%`;
  Object.assign(node.style, { left: share(x - frame[0], 0), top: share(y - frame[1], 1), width: share(width, 0), height: share(height, 1) });
}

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
