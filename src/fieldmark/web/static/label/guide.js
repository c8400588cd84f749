// The field guide's entry for the two classes that a person is choosing between.

import { $, element, get, percent, wrapping } from "../api.js";
import { inUnit, project, unit } from "./project.js";

const TILES = 3; // of each class, so that they stay large enough beside the photos
let one, preferred, asking, drawn;

/** `classes` are the likeliest first. Room is made at once, so that no photo moves when the entry arrives. */
export function showGuide(classes) {
  const known = (name) => project.status.classes.some((each) => each.name === name && each.checked >= project.status.guideFrom);
  if (one !== classes[0]) [one, preferred] = [classes[0], null];
  $("guide").hidden = !(known(one) && known(classes[1]));
  $("guide-title").replaceChildren("How to tell ", ...wrapping(one ?? ""), " from…");
  $("guide-rival").replaceChildren(...classes.slice(1).filter(known).map((name) => new Option(name, name, false, name === preferred)));
  refresh();
}

/** One request at a time, so that quick labelling never waits behind guides that nobody will see. */
async function refresh() {
  const wanted = () => ($("guide").hidden || !$("guide").open ? null : JSON.stringify({ one, other: $("guide-rival").value }));
  const asked = wanted();
  if (asked && asked !== drawn) draw(null, { summary: `Comparing the checked ${unit()}s…` });
  if (!asked || asking) return;
  asking = true;
  const entry = await get("guide", JSON.parse(asked)).catch((error) => ({ summary: error.message }));
  asking = false;
  if (asked === wanted()) draw(asked, entry);
  else refresh();
}

function draw(asked, { summary, warnings = [], marks = [] }) {
  drawn = asked;
  $("guide-summary").textContent = inUnit([summary, ...warnings].join(" "));
  const buttons = marks.map((mark, place) =>
    element("button", { type: "button", onclick: () => pick(place) }, inUnit(mark.title) + (mark.accuracy === null ? "" : `: ${percent(mark.accuracy)}`)));
  function pick(chosen) {
    buttons.forEach((button, place) => (button.ariaPressed = `${place === chosen}`));
    if (buttons.includes(document.activeElement)) buttons[chosen].blur(); // so that Enter accepts again
    $("guide-rows").replaceChildren(...(marks[chosen]?.rows ?? []).map(({ label, tiles }, place) => element("figure", {},
      element("figcaption", { className: place ? "against" : "for" }, label),
      element("div", { className: "tiles" }, ...tiles.slice(0, TILES).map(({ picture, path, mirrored }) =>
        element("img", { src: picture, alt: `${inUnit(marks[chosen].title)} of ${label}`, title: path + (mirrored ? ", mirrored" : "") }))))));
  }
  $("guide-marks").replaceChildren(...buttons);
  pick(0);
}

$("guide").ontoggle = refresh;
$("guide-rival").onchange = () => {
  preferred = $("guide-rival").value;
  $("guide-rival").blur();
  refresh();
};
