// The photos and their answers, all from one model. It outlasts a stopped server and a reload.

import { Trouble, get, isAway, post, serverBack } from "../api.js";

const AT_ONCE = 2; // requests, so that one is uploaded while the other is worked on
const EACH_THREAD = 24; // photos in a request for each of the server's threads, which then seldom stand idle; finding fills them with one
const MOST_PHOTOS = 512; // of the 1,000 that a request may hold
const FORM = 10_000; // bytes of a request beside its photo
const PATIENCE = 3000; // milliseconds, after which a request's files are checked: Firefox waits for ever on one that has gone
const STORED = "fieldmark-batch";
const PAUSING = [0, 403, 409]; // the server has gone, wants a new token or has another model, whatever the photo

export const batch = {
  /** Each has a `path` and a `size`, and may have its `file`, a `box`, its `row`, or a `fault` that kept it from one.
   * Where objects were found, `objects` has their rows, and `row` is the most doubtful of them. */
  entries: [],
  /** @type {any} What /api/model says. */
  about: null,
  /** The fingerprint of the model that gave the rows. */
  model: "",
  /** How the list is sorted: a value of the menu `order`. */
  order: "least sure",
  /** @type {Trouble | null} Why nothing is being sent. */
  halt: null,
  /** @type {(changed: any[]) => void} */
  onChange: () => {},
};
const sending = new Set();
let running = 0;
let allowance = 1; // photos in the next request. It doubles, so that the first answers come at once.

/** A row's status, or why there is no row: `lost` with a reload, `failed`, needs a `box`, or `waiting`. */
export const stateOf = (entry) =>
  entry.row?.status ?? (!entry.file ? "lost" : entry.fault ? "failed" : batch.about?.needs_boxes && !entry.box ? "box" : "waiting");

export const isDoubtful = (row) => row.status === "unsure" || row.status === "unknown";

/** Lower is more doubtful. An `unknown` row's confidence is only among classes that it is unlike. */
export const sureness = (row) => (row.status === "unknown" ? row.confidence - 1 : row.confidence);

export function start() {
  try {
    Object.assign(batch, JSON.parse(sessionStorage.getItem(STORED)));
  } catch {
    // the browser keeps nothing for this site
  }
  batch.onChange(batch.entries);
  connect();
}

async function connect() {
  try {
    const about = await get("model");
    if (about.model !== batch.model && batch.entries.some((entry) => entry.row)) throw new Trouble("The server now runs another model.", 409);
    Object.assign(batch, { about, model: about.model, halt: null });
  } catch (error) {
    batch.halt = error;
    if (isAway(error)) serverBack().then(connect);
  }
  changed(batch.entries.filter((entry) => !entry.row));
}

function changed(entries) {
  while (batch.about && !batch.halt && running < AT_ONCE) {
    const next = nextRequest();
    if (!next.length) break;
    answer(next);
  }
  batch.onChange(entries);
}

/** A photo with a box goes alone, since the box holds for its whole request. */
function nextRequest() {
  const chosen = [];
  let room = batch.about.max_upload / 2;
  for (const entry of batch.entries) {
    if (sending.has(entry) || stateOf(entry) !== "waiting") continue;
    room -= entry.size + FORM;
    if (chosen.length && (chosen.length >= allowance || room < 0 || entry.box || chosen[0].box)) break;
    chosen.push(entry);
  }
  if (chosen.length) allowance = Math.min(2 * allowance, (batch.about.finds ? 1 : EACH_THREAD) * batch.about.threads, MOST_PHOTOS);
  return chosen;
}

const tooLarge = (file) => file.size > batch.about?.max_upload - FORM;

/** A browser tells of a file that it cannot read as if the network had failed, so that must be asked apart. */
async function checked({ file, path }) {
  if (tooLarge(file)) throw new Error(`${path} is past the limit of ${batch.about.max_upload / 1e6} MB.`);
  const last = await file.slice(-1).arrayBuffer().catch(() => null);
  if (last?.byteLength !== Math.min(file.size, 1)) throw new Error(`${path} has been moved or changed since it was chosen. Choose it again.`);
  return file;
}

/**
 * Returns whether the error is the server's and not one request's. The batch then says so until it has passed.
 * @param {Trouble} error
 */
export function haltOn(error) {
  if (!PAUSING.includes(error.status)) return false;
  if (!batch.halt) {
    batch.halt = error;
    connect();
  }
  return true;
}

async function ask(route, fields, signal) {
  try {
    return await post(`${route}?model=${batch.model}`, fields, signal);
  } catch (error) {
    haltOn(error);
    throw error;
  }
}

export const askAbout = async (entry, route, fields = {}) => ask(route, { photo: await checked(entry), box: entry.box?.join(), ...fields });

function setRows(entry, rows) {
  const named = rows.map((row) => ({ ...row, path: entry.path, burst: entry.path }));
  const rank = (row) => sureness(row) + (isDoubtful(row) ? 0 : 1);
  entry.row = named.reduce((least, row) => (rank(row) < rank(least) ? row : least));
  entry.objects = entry.row.found == null ? null : named;
}

async function answer(entries) {
  const [model, box] = [batch.model, entries[0].box];
  running++;
  for (const entry of entries) sending.add(entry);
  const upload = new AbortController();
  const doubt = setTimeout(() => Promise.all(entries.map(checked)).catch(() => upload.abort()), PATIENCE);
  try {
    if (tooLarge(entries[0])) await checked(entries[0]); // such a file always goes alone
    const rows = await ask("predict", { photos: entries.map((entry) => entry.file), box: box?.join() }, upload.signal);
    for (const [place, own] of Map.groupBy(rows, (row) => row.upload)) {
      if (model === batch.model && box === entries[place].box) setRows(entries[place], own);
    }
  } catch (error) {
    // Checking each file beforehand would slow the batch. If one is at fault, the rest go again.
    await Promise.all(entries.map((entry) => checked(entry).catch((own) => (entry.fault = own.message))));
    if (!PAUSING.includes(error.status) && !entries.some((entry) => entry.fault)) for (const entry of entries) entry.fault = error.message;
  }
  clearTimeout(doubt);
  for (const entry of entries) sending.delete(entry);
  running--;
  changed(entries);
}

/** A file takes the place of an entry that lacks its own, so that choosing photos again repeats no row. */
export function add(files) {
  const lacking = new Map(batch.entries.filter((entry) => !entry.file || entry.fault).map((entry) => [`${entry.path} ${entry.stamp}`, entry]));
  const added = files.map(([file, path]) => {
    const stamp = `${file.size} ${file.lastModified}`;
    const entry = lacking.get(`${path} ${stamp}`) ?? { path, stamp, size: file.size };
    if (!lacking.delete(`${path} ${stamp}`)) batch.entries.push(entry);
    return Object.assign(entry, { file, fault: null });
  });
  allowance = 1;
  changed(added);
  return added;
}

export const setBox = (entry, box) => changed([Object.assign(entry, { box, row: null, objects: null, fault: null })]);

export function retry() {
  for (const entry of batch.entries) entry.fault = null;
  allowance = 1;
  return connect();
}

/** Forget the answers, and ask whichever model the server now runs. */
export function adopt() {
  for (const entry of batch.entries) entry.row = entry.objects = null;
  return retry();
}

export function clear() {
  batch.entries = [];
  return retry();
}

/** A row for every object and every other photo, so that the file leaves none out silently. */
export const rowsToSave = () => batch.entries.flatMap((entry) => entry.objects ?? entry.row ?? {
  ...Object.fromEntries(["label", "confidence", "runner_up", "novelty", "x", "y", "width", "height"].map((key) => [key, null])),
  path: entry.path, status: "error", message: entry.fault ?? (stateOf(entry) === "box" ? "it has no box" : "it has not been answered"), model: batch.model,
});

/** Returns whether this tab's storage took the rows. */
function store() {
  try {
    sessionStorage.removeItem(STORED);
    const entries = batch.entries.map(({ path, stamp, size, box, row, objects }) => ({ path, stamp, size, box, row, objects }));
    sessionStorage.setItem(STORED, JSON.stringify({ model: batch.model, order: batch.order, entries }));
    return true;
  } catch {
    return !batch.entries.length;
  }
}

window.onpagehide = store;
window.onbeforeunload = (event) => {
  if (!store() || batch.entries.some((entry) => stateOf(entry) === "waiting")) event.preventDefault();
};
