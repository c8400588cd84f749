// A grid of photos, of which some can be picked, by mouse or by keyboard.

import { $, element, percent, wrapping } from "../api.js";
import { openLarge } from "./viewer.js";

const FEW = 6; // so few photos are shown larger

let shown = [];
let onPick = () => {};
const isPicked = (photo) => photo.node.getAttribute("aria-checked") === "true";

export const picked = () => shown.filter(isPicked);
export const unpicked = () => shown.filter((photo) => !isPicked(photo));
export const pictureOf = (number) => `/api/photos/${number}/picture`;

export function showGrid(photos, { captions, changed }) {
  [shown, onPick] = [photos, changed];
  $("grid").className = photos.length <= FEW ? "few" : "";
  $("grid").replaceChildren(...photos.map((photo, place) => {
    const image = element("img", { src: pictureOf(photo.number), alt: photo.name, title: photo.name, draggable: false });
    photo.node = element("div", { className: "photo", role: "checkbox", ariaChecked: "false", tabIndex: place ? -1 : 0 }, image);
    photo.node.onclick = () => pick([photo], !isPicked(photo));
    if (captions) photo.node.append(caption(photo));
    const open = element("button", { type: "button", className: "open", tabIndex: -1, onclick: () => openLarge(photo) }, "Open");
    return element("li", {}, photo.node, open);
  }));
  changed();
}

function caption({ label, status, confidence }) {
  const sure = label && status !== "checked" ? ` ${percent(confidence)}` : "";
  return element("small", {}, element("span", { className: `status ${status}` }, status + sure), " ", ...wrapping(label ?? ""));
}

function pick(photos, on) {
  for (const photo of photos) photo.node.setAttribute("aria-checked", on);
  onPick();
}

/** Returns whether the key was one of the grid's. */
export function gridKey(key) {
  const place = shown.findIndex((photo) => photo.node === document.activeElement);
  const across = shown.filter((photo) => photo.node.parentNode.offsetTop === shown[0].node.parentNode.offsetTop).length;
  const step = { arrowleft: -1, arrowright: 1, arrowup: -across, arrowdown: across }[key];
  const photo = shown[Math.max(place, 0)];
  if (!photo) return false;
  if (step) (place < 0 ? photo : (shown[place + step] ?? photo)).node.focus();
  else if (key === " ") {
    photo.node.focus();
    pick([photo], !isPicked(photo));
  } else if (key === "a") pick(shown, unpicked().length > 0);
  else if (key === "o") openLarge(photo);
  else return false;
  return true;
}
