// The bar under the grid: accepting the proposed class, naming another, and skipping.

import { $, counted, element, wrapping } from "../api.js";
import { gridKey, picked, showGrid, unpicked } from "./grid.js";
import { showGuide } from "./guide.js";
import { change, project } from "./project.js";

/** @type {any} */
let group;

/**
 * In a suggested group, the picked photos are the exceptions: the proposal is accepted for the others, and any other
 * decision is for them, or for all if none is picked. When browsing, only picked photos are ever decided.
 * `after` gets the photos that a decision left, and `anew` is called if the group has gone out of date.
 */
export function showGroup({ photos, proposal, choices, browsing = false, suggested = false, after, anew }) {
  group = { photos, proposal, browsing, suggested, after, anew, choices: choices.filter((name) => name !== proposal) };
  $("decide").hidden = !photos.length;
  $("choices").replaceChildren(...group.choices.map((name, place) =>
    element("button", { type: "button", onclick: () => decide(targets(), name) }, ...wrapping(name), " ", element("kbd", {}, `${place + 1}`))));
  showGuide(!photos.length || (browsing && !proposal) ? [] : [proposal, ...group.choices].filter(Boolean));
  showGrid(photos, { captions: browsing, changed: describe });
}

const accepted = () => (group.browsing ? picked() : unpicked());
const targets = () => (group.browsing || picked().length ? picked() : unpicked());

function describe() {
  const all = accepted().length === group.photos.length && group.photos.length > 1 ? "all " : "";
  $("accept").hidden = !group.proposal;
  $("accept").disabled = !accepted().length;
  $("accept").replaceChildren(`${group.browsing ? "Confirm" : "Accept"} ${all}${accepted().length} as `, ...wrapping(group.proposal ?? ""), " ", element("kbd", {}, "Enter"));
  const which = picked().length ? `the ${picked().length} picked` : group.photos.length > 1 ? `all ${counted(group.photos.length, "photo")}` : "this photo";
  $("target").textContent = targets().length ? `${group.proposal ? "or label" : "Label"} ${which} as:` : "Click photos to pick them.";
  for (const button of $("decide").querySelectorAll("button:not(#accept)")) button.disabled = !targets().length;
}

function decide(photos, label) {
  if (!photos.length) return;
  const { after, anew, suggested } = group;
  const left = group.photos.filter((photo) => !photos.includes(photo));
  const refused = label === group.proposal;
  change("labels", { photos: photos.map(({ number, decision }) => ({ number, decision })), label, suggested }, () => {
    $("name").value = "";
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur(); // so that Enter accepts again
    return after(left, refused);
  }, anew);
}

/** A typed name that differs from a class only in case or spacing is that class. */
export function spelled(typed) {
  const plain = (name) => name.normalize().trim().replace(/\s+/g, " ").toLowerCase();
  const names = project.status.classes.map(({ name }) => name);
  return names.includes(typed) ? typed : (names.find((name) => plain(name) === plain(typed)) ?? typed.trim());
}

$("accept").onclick = () => decide(accepted(), group.proposal);
$("nothing").onclick = () => decide(targets(), project.status.nothing);
$("skip").onclick = () => decide(targets(), null);
$("naming").onsubmit = (event) => {
  event.preventDefault();
  if ($("name").value.trim()) decide(targets(), spelled($("name").value));
};

/** Returns whether the key was one of the bar's or the grid's. */
export function decidingKey(key) {
  if ($("work").hidden || $("decide").hidden) return false;
  const button = { enter: $("accept"), x: $("nothing"), s: $("skip") }[key] ?? $("choices").children[Number(key) - 1];
  if (key === "n") $("name").focus();
  else if (!button) return gridKey(key);
  else if (!button.hidden) button.click();
  return true;
}
