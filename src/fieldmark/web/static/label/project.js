// The project as the server last described it, and the one way to change it.

import { $, complain, get, newest, send } from "../api.js";

export const project = {
  /** @type {any} */
  status: null,
  busy: false,
  /** Called with each new status. */
  onStatus: () => {},
};

const askStatus = newest(() => get("status"));

export async function refreshStatus() {
  try {
    const status = await askStatus();
    if (!status) return;
    project.status = status;
    $("offline").hidden = true;
    project.onStatus();
  } catch (error) {
    const cure = error.status ? "" : " Everything that you decided is saved. Start it again, and open the address that it prints.";
    Object.assign($("offline"), { hidden: false, textContent: error.message + cure });
  }
}

/**
 * Send one change, and then call `redraw`. Nothing else is sent until both are done, so that a key that is pressed
 * twice cannot fall on photos that nobody has seen. After a failure the photos stay, unless they are out of date.
 */
export async function change(path, value, redraw, redrawAnew = redraw) {
  if (project.busy) return;
  project.busy = true;
  $("work").ariaBusy = "true";
  try {
    const refusal = await send(path, value).then(() => null, (error) => error);
    complain(refusal && { message: refusal.status ? refusal.message : "That may not have been saved: the server does not answer." });
    if (!refusal) await redraw();
    else if (refusal.status === 409) await redrawAnew();
  } catch (error) {
    complain(error);
  }
  await refreshStatus(); // Undo must know this action before it can be pressed
  project.busy = false;
  $("work").ariaBusy = "false";
}
