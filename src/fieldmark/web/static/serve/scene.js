// A photo with the objects that were found in it, and their counts.

import { $, counted, element, percent, wrapping } from "../api.js";
import { batch, isDoubtful } from "./batch.js";

const SVG = "http://www.w3.org/2000/svg";
const REACH = 12; // pixels on the screen by which a click may miss a small box
let objects, shapes, size, chosen, onChoose;

const colourOf = (label) => batch.about?.colours[batch.about.classes.indexOf(label)] ?? "white";

/** A line for each class, with doubtful objects under their best guess. */
export function countsOf(rows) {
  const classes = [...Map.groupBy(rows, (row) => row.label)].sort(([one], [other]) => String(one).localeCompare(String(other)));
  return classes.map(([label, own]) => {
    const swatch = element("span", { className: "swatch" });
    swatch.style.background = colourOf(label);
    const doubtful = own.filter(isDoubtful).length;
    const note = element("span", { className: "light" }, doubtful ? ` (${doubtful.toLocaleString("en")} doubtful)` : "");
    return element("li", {}, swatch, ...wrapping(label), " ", element("strong", {}, own.length.toLocaleString("en")), note);
  });
}

function rectangle(row, className) {
  const shape = document.createElementNS(SVG, "rect");
  for (const side of ["x", "y", "width", "height"]) shape.setAttribute(side, row[side]);
  shape.setAttribute("class", isDoubtful(row) ? `${className} dashed` : className);
  return shape;
}

/** `choose` gets the row of each object that the user picks. */
export function drawScene(picture, photoSize, rows, choose) {
  [objects, size, chosen, onChoose] = [rows, photoSize, null, choose];
  $("scene-photo").src = picture.src;
  $("scene-view").style.setProperty("--aspect", size[0] / size[1]);
  $("scene-boxes").setAttribute("viewBox", `0 0 ${size.join(" ")}`);
  $("scene-boxes").replaceChildren();
  shapes = rows.map((row) => {
    const shape = rectangle(row, "object");
    shape.style.stroke = colourOf(row.label);
    shape.append(Object.assign(document.createElementNS(SVG, "title"), { textContent: `${row.label}, ${row.status}` }));
    $("scene-boxes").append(rectangle(row, "shadow"), shape);
    return shape;
  });
  $("counts").replaceChildren(...countsOf(rows));
  $("object").textContent = rows.length ? "Click a box for its reasons. A dashed one is doubtful." : "";
  $("next-object").hidden = !rows.length;
  $("next-doubtful").hidden = !rows.some(isDoubtful);
  $("scene").hidden = false;
  zoom(($("zoom").value = 1));
}

/** It keeps the middle of the view in place. */
function zoom(times) {
  const [view, before] = [$("scene-view"), $("scene-sheet").clientWidth];
  const [x, y] = [view.scrollLeft + view.clientWidth / 2, view.scrollTop + view.clientHeight / 2];
  $("scene-sheet").style.width = `${100 * times}%`;
  view.style.overflow = times > 1 ? "auto" : "hidden";
  const growth = $("scene-sheet").clientWidth / before;
  view.scrollTo(x * growth - view.clientWidth / 2, y * growth - view.clientHeight / 2);
}

function choose(place) {
  shapes[chosen]?.classList.remove("chosen");
  shapes[(chosen = place)].classList.add("chosen");
  const { label, status, found } = objects[place];
  $("object").replaceChildren(
    element("strong", {}, ...wrapping(label)), " ", element("span", { className: `status ${status}` }, status),
    ` Number ${place + 1} of ${counted(objects.length, "object")}; ${percent(found)} sure that it is one.`,
  );
  onChoose(objects[place]);
}

function step(isWanted) {
  const places = [...objects.keys()].filter((place) => isWanted(objects[place]));
  choose(places.find((place) => place > (chosen ?? -1)) ?? places[0]);
  const [row, view, scale] = [objects[chosen], $("scene-view"), $("scene-sheet").clientWidth / size[0]];
  view.scrollTo((row.x + row.width / 2) * scale - view.clientWidth / 2, (row.y + row.height / 2) * scale - view.clientHeight / 2);
}

// Where boxes overlap, the one whose middle is nearest wins, so that a box within another can be reached.
$("scene-boxes").onclick = ({ clientX, clientY }) => {
  const { left, top, width } = $("scene-photo").getBoundingClientRect();
  const scale = size[0] / width;
  const [x, y] = [(clientX - left) * scale, (clientY - top) * scale];
  const offsets = objects.map((row) => [Math.abs(x - row.x - row.width / 2), Math.abs(y - row.y - row.height / 2)]);
  const near = [...objects.keys()].filter((place) =>
    offsets[place][0] <= Math.max(objects[place].width / 2, REACH * scale) && offsets[place][1] <= Math.max(objects[place].height / 2, REACH * scale));
  near.sort((one, other) => Math.hypot(...offsets[one]) - Math.hypot(...offsets[other]));
  if (near.length) choose(near[0]);
};
$("zoom").oninput = () => zoom(Number($("zoom").value));
$("next-object").onclick = () => step(() => true);
$("next-doubtful").onclick = () => step(isDoubtful);
