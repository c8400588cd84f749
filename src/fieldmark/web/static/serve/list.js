// The list of answers: its rows, its filters, and moving through it.

import { $, element, percent, sentence, wrapping } from "../api.js";
import { batch, isDoubtful, stateOf, sureness } from "./batch.js";
import { headline, show } from "./detail.js";

const FILTERS = {
  all: () => true,
  ok: (state) => state === "ok",
  doubtful: (state) => state === "unsure" || state === "unknown",
  unknown: (state) => state === "unknown",
  empty: (state) => state === "empty",
  unusable: (state) => state === "error" || state === "failed",
  "no box": (state) => state === "box",
};
const items = new Map();
let filter = "all";
let wanted = [];
let current;
/** @type {any[]} The batch's entries in the list's order. */
let listed = [];

const shown = () => listed.filter((entry) => FILTERS[filter](stateOf(entry)));
const buttonOf = (entry) => items.get(entry)?.firstChild;
const filterButtons = Object.keys(FILTERS).map((name) => element("button", { type: "button", value: name, onclick: () => setFilter(name) }));
$("filters").append(...filterButtons);

/** The first of these that gets an answer, unless the user chooses a row before then. */
export function selectFirstOf(entries) {
  if (filter !== "all") setFilter("all");
  wanted = entries;
  drawList([]);
}

export function drawList(changed) {
  if (!batch.entries.length) {
    for (const item of items.values()) URL.revokeObjectURL(item.url);
    items.clear();
    listed = [];
    $("answers").replaceChildren();
    show((current = null));
  }
  for (const entry of batch.entries.filter((each) => !items.has(each))) {
    $("answers").append(newItem(entry));
    listed.push(entry);
  }
  // Not before all are answered, so that rows do not keep moving under the pointer.
  const unfinished = batch.entries.some((entry) => ["waiting", "box"].includes(stateOf(entry)));
  if (!unfinished) sort();
  changed.filter((entry) => items.has(entry)).forEach(drawRow);
  const first = wanted.find((entry) => items.has(entry) && !["error", "failed"].includes(stateOf(entry)));
  if (first && stateOf(first) !== "waiting") select(first);
  drawFilters();
}

/** Rows with no guess come last. */
function sort() {
  const sign = { "least sure": 1, surest: -1 }[batch.order];
  const place = ({ row }) => {
    if (row?.confidence == null) return Number.MAX_VALUE;
    return sign * sureness(row);
  };
  const sorted = sign ? batch.entries.toSorted((one, other) => place(one) - place(other)) : [...batch.entries];
  if (sorted.every((entry, row) => entry === listed[row])) return;
  listed = sorted;
  const focused = /** @type {HTMLElement} */ (document.activeElement);
  for (const entry of listed) $("answers").append(items.get(entry));
  focused?.focus({ preventScroll: true });
}

$("order").onchange = () => {
  batch.order = $("order").value;
  sort();
  $("answers").scrollTop = 0;
  drawFilters();
};

function newItem(entry) {
  const onclick = () => {
    select(entry);
    $("detail").focus({ preventScroll: true });
    $("detail").scrollIntoView({ block: innerWidth > 900 ? "nearest" : "start" });
  };
  const button = element("button", { type: "button", className: "answer", tabIndex: -1, onclick });
  // A held key runs through the list, and only the row where it stops is explained.
  button.onkeyup = ({ key }) => /^(Arrow|Home|End)/.test(key) && entry !== current && select(entry);
  button.onkeydown = (event) => {
    const rows = shown();
    const place = { ArrowUp: rows.indexOf(entry) - 1, ArrowDown: rows.indexOf(entry) + 1, Home: 0, End: rows.length - 1 }[event.key];
    if (place === undefined) return;
    event.preventDefault();
    buttonOf(rows[place])?.focus();
  };
  const item = element("li", {}, button);
  item.addEventListener("contentvisibilityautostatechange", ({ skipped }) => {
    item.near = !skipped;
    drawThumb(entry);
  });
  items.set(entry, item);
  return item;
}

function drawRow(entry) {
  const [{ row }, item, state] = [entry, items.get(entry), stateOf(entry)];
  const thumb = element("span", { className: "thumb" });
  const text = element("span", {}, element("strong", {}, ...wrapping(headline(entry))), element("small", { className: "name", title: entry.path }, entry.path));
  if (state === "unknown" && !entry.objects) text.append(element("small", {}, "Closest: ", ...wrapping(row.label)));
  if (row?.message || entry.fault) text.append(element("small", {}, entry.fault ?? sentence(row.message)));
  const end = element("span", { className: "end" });
  const doubtful = entry.objects?.filter(isDoubtful).length;
  if (doubtful) end.append(element("span", { className: "status unsure" }, `${doubtful} doubtful`));
  else if (row) end.append(element("span", { className: `status ${state}` }, state));
  if (!entry.objects && (state === "ok" || state === "unsure")) end.append(element("small", {}, percent(row.confidence)));
  item.firstChild.replaceChildren(thumb, text, end);
  item.hidden = !FILTERS[filter](state);
  drawThumb(entry);
}

/** Only for rows near the screen, since even a file's address is costly to make. */
function drawThumb(entry) {
  const item = items.get(entry);
  if (!(item?.near && entry.file && (entry.row?.label != null || ["box", "empty"].includes(stateOf(entry))))) return;
  const thumb = element("img", { className: "thumb", alt: "", src: (item.url ??= URL.createObjectURL(entry.file)), onerror: () => thumb.remove() });
  item.querySelector("span.thumb").replaceChildren(thumb);
}

function setFilter(name) {
  filter = name;
  for (const [entry, item] of items) item.hidden = !FILTERS[filter](stateOf(entry));
  const rows = shown();
  if (rows.length && !rows.includes(current)) select(rows[0]);
  drawFilters();
}

function drawFilters() {
  const [states, rows] = [batch.entries.map(stateOf), shown()];
  $("filters").hidden = $("sorting").hidden = !states.length;
  $("order").value = batch.order;
  for (const button of filterButtons) {
    const [name, count] = [button.value, states.filter(FILTERS[button.value]).length];
    Object.assign(button, { textContent: `${name} ${count}`, ariaPressed: `${name === filter}`, hidden: !count && name !== "doubtful" && name !== filter });
  }
  // The whole list is one stop for Tab.
  const stop = buttonOf(rows.includes(current) ? current : rows[0]);
  $("answers").querySelector('[tabindex="0"]')?.setAttribute("tabindex", "-1");
  stop?.setAttribute("tabindex", "0");
  for (const [id, step] of Object.entries({ previous: -1, next: 1 })) $(id).ariaDisabled = `${!neighbour(step)}`;
}

/** The nearest row that the filter shows, even if it hides the current one. */
function neighbour(step) {
  let place = listed.indexOf(current) + step;
  while (listed[place] && !FILTERS[filter](stateOf(listed[place]))) place += step;
  return listed[place];
}

function select(entry) {
  if (!entry) return;
  buttonOf(current)?.removeAttribute("aria-current");
  [current, wanted] = [entry, []];
  buttonOf(entry).setAttribute("aria-current", "true");
  const [row, list] = [items.get(entry), $("answers")].map((each) => each.getBoundingClientRect());
  $("answers").scrollTop += Math.max(0, row.bottom - list.bottom) || Math.min(0, row.top - list.top);
  show(entry);
  drawFilters();
}

$("previous").onclick = () => select(neighbour(-1));
$("next").onclick = () => select(neighbour(1));
document.onkeydown = (event) => {
  const typing = /** @type {HTMLElement} */ (event.target).matches("select, input[type=number]");
  const step = { j: 1, k: -1 }[event.key];
  if (step && !(typing || event.repeat || event.ctrlKey || event.metaKey || event.altKey)) select(neighbour(step));
};
