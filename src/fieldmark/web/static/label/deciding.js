// The bar under the grid: accepting the proposed class, naming another, and skipping.

import { $, counted, element, wrapping } from "../api.js";
import { gridKey, look, picked, restartGlance, showGrid, shown, unpicked } from "./grid.js";
import { showGuide } from "./guide.js";
import { change, inWords, project, unit } from "./project.js";

/** @typedef {import("./sight.js").Tile} Tile */

/** @type {any} */
let group;

/**
 * In a suggested group, the picked photos are the exceptions: the proposal is accepted for the others, and any other
 * decision is for them, or for all if none is picked. When browsing, only picked photos are ever decided.
 * A photo that has not been seen is never decided; it comes again.
 * `after` gets the photos that a decision left, and `anew` is called if the group has gone out of date.
 */
export function showGroup({ photos, proposal, choices, browsing = false, suggested = false, after, anew }) {
  group = { photos, proposal, browsing, suggested, after, anew, choices: choices.filter((name) => name !== proposal) };
  $("decide").hidden = !photos.length;
  $("choices").replaceChildren(...group.choices.map((name, place) => {
    const key = element("kbd", {}, `${place + 1}`);
    return element("button", { type: "button", onclick: () => decide(targets, name) }, ...wrapping(name), " ", key);
  }));
  showGuide(!photos.length || (browsing && !proposal) ? [] : [proposal, ...group.choices].filter(Boolean));
  showGrid(photos, { browsing, changed: describe });
}

// A person chose the picked photos, and may have scrolled on since. The others must be in view at this moment.
const seenPicked = () => picked().filter((tile) => tile.seen);
const othersInView = () => unpicked().filter((tile) => tile.inView);
/** @param {Tile} tile */
const hasPicture = (tile) => tile.state === "loaded";

const accepted = () => (group.browsing ? seenPicked() : othersInView()).filter(hasPicture);
const skippable = () => (group.browsing || picked().length ? seenPicked() : othersInView());
const targets = () => skippable().filter(hasPicture);

function describe() {
  // Until the photos have been seen, the disabled buttons say what they are about to do.
  const toAccept = accepted().length || (group.browsing ? picked() : unpicked()).length;
  const all = toAccept === shown().length && toAccept > 1 ? "all " : "";
  const words = `${group.browsing ? "Confirm" : "Accept"} ${all}${toAccept} as `;
  $("accept").replaceChildren(words, group.proposal ?? "", " ", element("kbd", {}, "Enter"));
  $("accept").hidden = !group.proposal;
  $("target").textContent = targetInWords();
  for (const button of $("decide").querySelectorAll("button")) button.disabled = !targets().length;
  $("accept").disabled = !accepted().length;
  $("skip").disabled = !skippable().length;
}

function targetInWords() {
  const verb = group.proposal ? "or label" : "Label";
  if (picked().length) return `${verb} the ${targets().length || picked().length} picked as:`;
  if (group.browsing) return `Click ${unit()}s to pick them.`;
  if (!shown().some((tile) => tile.exposed)) return `Bring the ${unit()}s into view to decide on them.`;
  const count = targets().length || shown().length;
  if (count < shown().length) return `${verb} the ${count} in view as:`;
  return `${verb} ${count > 1 ? `all ${counted(count, unit())}` : `this ${unit()}`} as:`;
}

/**
 * @param {() => Tile[]} which Asked only after a last look at what is in view.
 * @param {string | null} label Null skips them.
 */
function decide(which, label) {
  look();
  const decided = which();
  if (!decided.length) return;
  const { after, anew, suggested } = group;
  const exceptionsStay = which === accepted && picked().length > 0;
  const left = (exceptionsStay ? picked() : shown()).filter((tile) => !decided.includes(tile));
  const photos = decided.map(({ photo: { number, decision } }) => ({ number, decision }));
  function redraw() {
    $("name").value = "";
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur(); // so that Enter accepts again
    return after(left.map((tile) => tile.photo), exceptionsStay);
  }
  const said = `Saved ${inWords({ photos: photos.length, label })}`;
  change("labels", { photos, label, suggested }, { said, redraw, redrawAnew: anew });
}

/** A typed name that differs from a class only in case or spacing is that class. */
export function spelled(typed) {
  const plain = (name) => name.normalize().trim().replace(/\s+/g, " ").toLowerCase();
  const names = project.status.classes.map(({ name }) => name);
  return names.includes(typed) ? typed : (names.find((name) => plain(name) === plain(typed)) ?? typed.trim());
}

$("accept").onclick = () => decide(accepted, group.proposal);
$("nothing").onclick = () => decide(targets, project.status.nothing);
$("skip").onclick = () => decide(skippable, null);
// However slow a double click is set to be, its second half decides nothing.
$("decide").addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });
$("naming").onsubmit = (event) => {
  event.preventDefault();
  if ($("name").value.trim()) decide(targets, spelled($("name").value));
};

/** Returns whether the key was one of the bar's or the grid's. */
export function decidingKey(key) {
  if ($("work").hidden || $("decide").hidden) return false;
  const button = { enter: $("accept"), x: $("nothing"), s: $("skip") }[key] ?? $("choices").children[Number(key) - 1];
  if (key === "n") $("name").focus();
  else if (!button) return gridKey(key);
  else if (button.disabled) restartGlance();
  else if (!button.hidden) button.click();
  return true;
}
