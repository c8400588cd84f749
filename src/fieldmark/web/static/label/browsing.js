// The view of one class or of all photos, the most doubtful first.

import { $, element, get, newest, wrapping } from "../api.js";
import { showGroup, spelled } from "./deciding.js";
import { picked } from "./grid.js";
import { change, project, unit } from "./project.js";

const STATUSES = ["checked", "ok", "unsure", "unknown", "skipped"];
const askPhotos = newest((query) => get("photos", query));
let query = { label: "", status: "", start: 0 };
let revision, files, fresh;

export const browsing = {
  async show() {
    const [asked, { fresh: wasFresh, files: filesThen }] = [query, project.status];
    const found = await askPhotos(asked);
    if (!found || location.hash !== "#browse") return;
    fresh = wasFresh && found.revision === project.status.revision;
    files = filesThen;
    if (found.total && !found.photos.length) return browse({ start: 0 });
    draw(asked, found);
  },
  // New guesses wait while photos are picked, so that none moves from under the pointer.
  stale: (status) => status.revision > revision || (status.fresh && (!fresh || status.files !== files) && !picked().length),
  onStatus() {},
};

export const browsedClass = () => (location.hash === "#browse" ? query.label : null);

export function browse(changes) {
  query = { ...query, start: 0, ...changes };
  if (location.hash === "#browse") return browsing.show().then(project.onStatus);
  location.hash = "#browse";
}

function draw({ label, status, start }, found) {
  const { photos, total, page, statuses } = found;
  revision = found.revision;
  $("question").replaceChildren(...wrapping(label || `All ${unit()}s`));
  $("hint").textContent = "The most doubtful come first.";
  $("examples").replaceChildren();
  $("renaming").hidden = !label;
  const all = Object.values(statuses).reduce((sum, count) => sum + count, 0);
  $("filters").replaceChildren(...[["", all], ...STATUSES.map((name) => [name, statuses[name] ?? 0])].map(([name, count]) =>
    element("button", { type: "button", ariaPressed: `${name === status}`, onclick: () => browse({ status: name }) }, `${name || "all"} ${count}`)));
  $("pages").hidden = total <= page;
  $("range").textContent = `${start + 1} to ${start + photos.length} of ${total}`;
  Object.assign($("earlier"), { disabled: !start, onclick: () => browse({ start: Math.max(start - page, 0) }) });
  Object.assign($("later"), { disabled: start + page >= total, onclick: () => browse({ start: start + page }) });
  showGroup({ ...found, proposal: label || null, browsing: true, after: browsing.show, anew: browsing.show });
}

$("renaming").onsubmit = (event) => {
  event.preventDefault();
  const [old, typed] = [query.label, $("new-name").value.trim()];
  const name = spelled(typed) === old ? typed : spelled(typed);
  const merges = project.status.classes.some((each) => each.name === name);
  if (!name || name === old || (merges && !confirm(`Merge “${old}” into “${name}”?`))) return;
  function redraw() {
    $("new-name").value = "";
    $("new-name").blur();
    return browse({ label: name.normalize().replace(/\s+/g, " ") });
  }
  change("rename", { old, new: name }, { said: `Renamed ${old} to ${name}`, redraw, redrawAnew: browsing.show });
};
