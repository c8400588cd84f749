// A grid of photos, of which some can be picked, by mouse or by keyboard.

import { $, element, percent, wrapping } from "../api.js";
import { fit } from "./fitting.js";
import { unit } from "./project.js";
import { watch } from "./sight.js";
import { openLarge } from "./viewer.js";

/** @typedef {import("./sight.js").Tile} Tile */

const WATCH_EVERY = 50; // milliseconds; no one event tells of all that can move or cover a photo

/** @type {Tile[]} */
let tiles = [];
let fitted = false;
let onChange = () => {};
let lastReported = "";

/** @param {Tile} tile */
const isPicked = (tile) => tile.checkbox.ariaChecked === "true";

/** The tiles that the grid has room for. */
export const shown = () => tiles.filter((tile) => !tile.item.hidden);
export const picked = () => shown().filter(isPicked);
export const unpicked = () => shown().filter((tile) => !isPicked(tile));
export const pictureOf = (number) => `/api/photos/${number}/picture`;

/**
 * When browsing, the photos have captions and the page scrolls. Otherwise only those that fit are shown.
 * @param {any[]} photos
 * @param {{browsing: boolean, changed: () => void}} options `changed` hears of picks, and of what is in view.
 */
export function showGrid(photos, { browsing, changed }) {
  tiles = photos.map((photo, place) => newTile(photo, place, browsing));
  fitted = !browsing;
  onChange = changed;
  $("grid").classList.toggle("fitted", fitted);
  $("grid").replaceChildren(...tiles.map((tile) => tile.item));
  changed();
  reveal();
}

/** Scroll to a group that is not all on the screen. */
function reveal() {
  look();
  if (!fitted || $("viewer").open || shown().every((tile) => tile.exposed)) return;
  window.scrollTo(0, 0);
  $("grid").scrollIntoView({ block: "nearest" });
  look();
}

export const clearGrid = () => showGrid([], { browsing: true, changed() {} });

/** @returns {Tile} */
function newTile(photo, place, withCaption) {
  const { number, name, missing } = photo;
  const image = element("img", { alt: name, title: name, draggable: false });
  const checkbox = element("div", { className: "photo", role: "checkbox", ariaChecked: "false" });
  if (missing) {
    checkbox.ariaDisabled = "true";
    checkbox.append(element("span", { className: "absent", title: name }, `Missing: ${name.split(/[/\\]/).at(-1)}`));
  } else checkbox.append(Object.assign(image, { src: pictureOf(number) }));
  checkbox.tabIndex = place ? -1 : 0;
  if (withCaption) checkbox.append(caption(photo));
  const open = element("button", { type: "button", className: "open", tabIndex: -1, hidden: missing }, "Open");
  const item = element("li", {}, checkbox, open);
  /** @type {Tile} */
  const tile = {
    photo, item, checkbox, image,
    state: "loading", exposed: false, since: null, inView: false, seen: false,
  };
  open.onclick = () => openLarge(photo);
  checkbox.onclick = () => toggle(tile);
  image.onload = () => (tile.state = "loaded");
  image.onerror = () => {
    tile.state = "failed";
    checkbox.append(element("span", { className: "failed" }, `This ${unit()} cannot be shown, only skipped.`));
  };
  return tile;
}

function caption({ label, status, confidence }) {
  const sure = label && status !== "checked" ? ` ${percent(confidence)}` : "";
  const badge = element("span", { className: `status ${status}` }, status + sure);
  return element("small", {}, badge, " ", ...wrapping(label ?? ""));
}

/** Fit the photos to the window as it is now, and note which are in view. */
export function look() {
  // So that scrolling to a photo brings it out from under the header and the bar.
  document.body.style.setProperty("--top", `${$("top").offsetHeight}px`);
  document.body.style.setProperty("--bar", `${$("decide").offsetHeight}px`);
  if (fitted && tiles.length) {
    const { side, room } = fit(tiles.length);
    $("grid").style.setProperty("--side", `${side}px`);
    tiles.forEach((tile, place) => tile.item.toggleAttribute("hidden", place >= room));
  }
  tiles.forEach(watch);
  $("grid").ariaBusy = `${tiles.some((tile) => tile.exposed && !tile.inView)}`;
  const facts = tiles.map((tile) => [tile.item.hidden, tile.state, tile.exposed, tile.inView]).join();
  if (facts !== lastReported) onChange();
  lastReported = facts;
}

/** After a press that came too soon, so that drumming on a key decides nothing. */
export function restartGlance() {
  for (const tile of tiles) if (!tile.inView) tile.since = null;
}

setInterval(look, WATCH_EVERY);
document.addEventListener("visibilitychange", look);
window.addEventListener("resize", reveal);

/** @param {Tile} tile */
function toggle(tile) {
  tile.item.scrollIntoView({ block: "nearest" });
  pick([tile], !isPicked(tile));
}

/**
 * @param {Tile[]} chosen
 * @param {boolean} on
 */
function pick(chosen, on) {
  for (const tile of chosen) tile.checkbox.ariaChecked = `${on && !tile.photo.missing}`;
  onChange();
}

/** Picks all that are on the screen; or if they are picked already, none. */
function pickAll() {
  look();
  const more = unpicked().filter((tile) => tile.exposed);
  if (more.length) pick(more, true);
  else pick(tiles, false);
}

/** Returns whether the key was one of the grid's. */
export function gridKey(key) {
  const all = shown();
  if (!all.length) return false;
  const place = all.findIndex((tile) => tile.checkbox === document.activeElement);
  const tile = all[place] ?? all.find((each) => each.exposed) ?? all[0];
  const across = all.filter((each) => each.item.offsetTop === all[0].item.offsetTop).length;
  const step = { arrowleft: -1, arrowright: 1, arrowup: -across, arrowdown: across }[key];
  if (step) {
    const next = place < 0 ? tile : (all[place + step] ?? tile);
    next.checkbox.focus({ preventScroll: true });
    next.item.scrollIntoView({ block: "nearest" });
  } else if (key === " ") {
    tile.checkbox.focus({ preventScroll: true });
    toggle(tile);
  } else if (key === "a") pickAll();
  else if (key !== "o") return false;
  else if (!tile.photo.missing) openLarge(tile.photo);
  return true;
}
