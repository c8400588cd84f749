// Drawing a box on a photo, by dragging or by typing its four numbers.

import { $, placeBox } from "../api.js";

const SMALLEST = 8; // pixels on the screen; less is a slip of the hand
const fields = [...$("box-form").querySelectorAll("input")];
let size, done, from;

/** `chosen` gets the box in the original's pixels, or null for the whole photo. */
export function drawBox(picture, photoSize, box, chosen) {
  [size, done, from] = [photoSize, chosen, null];
  $("board-photo").src = picture.src;
  $("board").style.setProperty("--aspect", size[0] / size[1]);
  fields.forEach((field, place) => (field.max = size[place % 2]));
  setFields(box ?? [0, 0, ...size]);
}

const typed = () => fields.map((field) => Number(field.value));

function setFields(box) {
  fields.forEach((field, place) => (field.value = box[place]));
  placeBox($("drawn"), box, [0, 0, ...size]);
}

function pointOf({ clientX, clientY }) {
  const { left, top, width, height } = $("board-photo").getBoundingClientRect();
  return [(clientX - left) / width, (clientY - top) / height].map((share, axis) => Math.round(Math.min(Math.max(share, 0), 1) * size[axis]));
}

function drag(event) {
  const [[x, y], [toX, toY]] = [from, pointOf(event)];
  setFields([Math.min(x, toX), Math.min(y, toY), Math.abs(toX - x), Math.abs(toY - y)]);
}

$("board").onpointerdown = (event) => {
  if (event.button) return;
  from = pointOf(event);
  $("board").setPointerCapture(event.pointerId);
};
$("board").onpointermove = (event) => from && drag(event);
$("board").onpointercancel = () => (from = null);
$("board").onpointerup = (event) => {
  if (!from) return;
  drag(event);
  from = null;
  if ((Math.min(...typed().slice(2)) * $("board").clientWidth) / size[0] >= SMALLEST) done(typed());
};
$("box-form").oninput = () => placeBox($("drawn"), typed(), [0, 0, ...size]);
$("box-form").onsubmit = (event) => {
  event.preventDefault();
  done(typed());
};
$("no-box").onclick = () => done(null);
