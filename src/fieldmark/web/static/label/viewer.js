// One photo, large, with the reasons for its label.

import { $, element, get, isAway, newest, percent, serverBack } from "../api.js";
import { showParts } from "../parts.js";
import { inUnit, project, unit } from "./project.js";

let current;
const reasonsFor = newest(async (photo, versus) => {
  const picture = element("img", { src: `/api/photos/${photo.number}/large` });
  const [why] = await Promise.all([get(`photos/${photo.number}/why`, { versus }), picture.decode()]);
  return { ...why, picture };
});

export function openLarge(photo) {
  current = photo;
  const sure = photo.label && !["checked", "unknown"].includes(photo.status) ? `, ${percent(photo.confidence)} sure` : "";
  $("viewer-title").textContent = photo.label && photo.status === "unknown" ? "Like no known class" : (photo.label ?? "No guess yet");
  Object.assign($("viewer-status"), { className: `status ${photo.status}`, textContent: photo.status + sure, hidden: !photo.label });
  $("viewer-name").textContent = photo.name;
  // A new element, since an old one would show the last photo until this one has loaded.
  $("large").replaceWith(element("img", { id: "large", alt: `The ${unit()}`, src: `/api/photos/${photo.number}/large` }));
  $("reasons").hidden = true;
  $("viewer").showModal();
  explain("");
}

async function explain(versus) {
  $("viewer-note").textContent = "Working out the reasons…";
  try {
    const why = await reasonsFor(current, versus);
    if (!why) return;
    // Only a person's label can trail its rival: the model then judges the photo as if it had none.
    $("viewer-note").textContent = why.margin < 0 ? `Going by the other labels, it looks more like ${why.rival}.` : "";
    [$("large").hidden, $("reasons").hidden] = [true, false];
    const parts = why.parts.map((part) => ({ ...part, title: inUnit(part.title) }));
    const names = project.status.classes.map(({ name }) => name);
    showParts({ ...why, parts, summary: inUnit(why.summary) }, names, { samePhoto: versus !== "", unit: unit() });
  } catch (error) {
    $("viewer-note").textContent = inUnit(error.message);
    [$("large").hidden, $("reasons").hidden] = [false, true];
    if (!isAway(error)) return;
    const photo = current;
    await serverBack();
    if ($("viewer").open && photo === current) openLarge(photo);
  }
}

$("versus").onchange = () => explain($("versus").value);
