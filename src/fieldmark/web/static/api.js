// Calls to the server, and building elements. Text only ever goes in as text.

export async function call(path, options) {
  const response = await fetch(`/api/${path}`, options).catch(() => {
    throw new Error("The server does not answer. Is 'fieldmark serve' still running?");
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(typeof detail === "string" ? detail : `The server refused the request (${response.status}).`);
}

export async function post(path, fields) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) if (value != null) body.append(name, value);
  return (await call(path, { method: "POST", body })).json();
}

export const $ = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export const percent = (share) => (share > 0.995 && share < 1 ? "over 99%" : `${Math.round(100 * share)}%`);

export function complain(error) {
  $("trouble").textContent = error?.message ?? "";
  $("trouble").hidden = !error;
}

// A name as nodes that can break after each underscore.
export const wrapping = (name) => String(name).split(/(?<=_)/).flatMap((piece) => [piece, element("wbr")]);
