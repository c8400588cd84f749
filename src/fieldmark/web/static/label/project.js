// The project as the server last described it, the one way to change it, and the one message of trouble.

import { $, complain, counted, get, isAway, newest, send } from "../api.js";

/** @typedef {{kind?: string, label: string | null, photos: number}} Action */

export const project = {
  /** @type {any} */
  status: null,
  busy: false,
  /** Whether the server has been away since the view was drawn. */
  outOfDate: false,
  /** Called with each new status. */
  onStatus: () => {},
};

const askStatus = newest(() => get("status"));
/** @type {any} Why the status cannot be had. */
let outage = null;
/** @type {any} Why the last request failed. */
let failure = null;
/** @type {{lastAction: number | undefined} | null} A change that got no reply, and what could be undone before it. */
let unconfirmed = null;

function message() {
  if (outage && isAway(outage)) {
    const saved = unconfirmed
      ? "Your last decision may not have been saved; all before it are."
      : "Everything that you decided is saved.";
    return outage.status
      ? `Fieldmark has been started again: open the new address that it printed. ${saved}`
      : `Fieldmark does not answer. ${saved} Start it again, and open the address that it prints.`;
  }
  const trouble = project.status?.trouble;
  const background = trouble && `Work on the photos has paused, and carries on once this is cured: ${trouble}`;
  return failure?.message ?? outage?.message ?? background;
}

/** Say why a request failed; or with null, stop saying so. The status tells of a server that is away. */
export function report(error) {
  failure = error && isAway(error) ? null : error;
  if (error && isAway(error)) outage = error;
  showMessage();
}

function showMessage() {
  const text = message();
  if ((text || "") !== $("trouble").textContent) complain(text ? { message: text } : null);
  if (outage || failure) $("saved").textContent = "";
}

export async function refreshStatus() {
  let status;
  try {
    status = await askStatus();
  } catch (error) {
    outage = error;
    return showMessage();
  }
  if (!status) return;
  const restarted = project.status !== null && status.run !== project.status.run;
  const interrupted = restarted || Boolean(outage);
  project.status = status;
  outage = null;
  if (interrupted) failure = null;
  showMessage();
  if (unconfirmed) {
    const saved = status.undo?.action !== unconfirmed.lastAction;
    $("saved").textContent = saved ? "Your last decision was saved." : "Your last decision was not saved; make it again.";
    unconfirmed = null;
  }
  project.outOfDate ||= interrupted;
  project.onStatus();
}

/** What is labelled: "photo", or "object" in a project that has boxes. */
export const unit = () => project.status.unit;

/**
 * A sentence about a model, which the server words for whole photos, in this project's unit. Classes keep their names.
 * @param {string} text
 */
export function inUnit(text) {
  if (unit() === "photo") return text;
  const names = project.status.classes.map(({ name }) => name).filter((name) => /photo/.test(name));
  const inName = (at) => names.some((name) => text.slice(Math.max(at - name.length, 0), at + name.length).includes(name));
  return text.replace(/\bphoto(?=s?\b)/g, (word, at) => (inName(at) ? word : unit()));
}

/** @param {Action} action */
export function inWords({ photos, kind, label }) {
  return `${counted(photos, unit())}: ${kind === "imported" ? "imported" : (label ?? "skipped")}`;
}

/**
 * Send one change, and then redraw. Nothing else is sent until both are done, or while the server is away.
 * After a failure the photos stay, unless they are out of date.
 * @param {string} path
 * @param {object} value
 * @param {{said: string, redraw: () => unknown, redrawAnew?: () => unknown}} then `said` tells what was saved.
 */
export async function change(path, value, { said, redraw, redrawAnew = redraw }) {
  if (project.busy || (outage && isAway(outage))) return;
  project.busy = true;
  $("work").ariaBusy = "true";
  const lastAction = project.status.undo?.action;
  try {
    const refusal = await send(path, value).then(() => null, (error) => error);
    if (refusal?.status <= 0 || refusal?.status === 403) unconfirmed = { lastAction };
    report(refusal?.status === -1 ? null : refusal);
    if (!refusal) {
      $("saved").textContent = said;
      await redraw();
    } else if (refusal.status === 409) await redrawAnew();
  } catch (error) {
    report(error);
  }
  await refreshStatus(); // Undo must know this action before it can be pressed
  project.busy = false;
  $("work").ariaBusy = "false";
}
