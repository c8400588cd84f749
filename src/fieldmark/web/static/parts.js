// A photo's parts, each beside the same part in both rival classes. Both pages show it in their #reasons.

import { $, element } from "./api.js";

$("reasons").innerHTML = `
  <div id="evidence">
    <div>
      <div id="frame"><img id="photo" alt="Your photo"><div id="outline"></div></div>
      <label class="choice">Compare with <select id="versus"></select></label>
    </div>
    <div>
      <h3 id="part-title"></h3>
      <div id="comparison">
        <figure><figcaption>This photo</figcaption><div class="tiles"><canvas id="crop" width="200" height="200" role="img" aria-label="The part in your photo"></canvas></div></figure>
        <figure><figcaption id="for"></figcaption><div id="for-tiles" class="tiles"></div></figure>
        <figure><figcaption id="against"></figcaption><div id="against-tiles" class="tiles"></div></figure>
      </div>
    </div>
  </div>
  <h3>Parts <span class="light">Point at one, here or on the photo. Green speaks for the answer, red against it.</span></h3>
  <ul id="parts"></ul>
`;
$("frame").onpointermove = $("frame").onpointerdown = pointAtPhoto;

let why, pointed, told;

/** `found.picture` is a loaded image. `onPoint` is told of each part that is pointed at. */
export function showParts(found, classes, onPoint) {
  [why, pointed, told] = [found, null, onPoint];
  $("for").textContent = why.label;
  $("against").textContent = why.rival;
  $("photo").src = why.picture.src;
  $("frame").style.maxWidth = `${(460 * why.size[0]) / why.size[1]}px`;
  const rivals = classes.filter((name) => name !== why.label);
  $("versus").replaceChildren(...rivals.map((name) => new Option(name, name, false, name === why.rival)));

  const largest = Math.max(...why.parts.map((part) => Math.abs(part.contribution))) || 1;
  $("parts").replaceChildren(...why.parts.map((part) => {
    const point = () => pointAt(part);
    const amount = element("span", {}, `${part.contribution < 0 ? "−" : "+"}${Math.abs(part.contribution).toFixed(3)}`);
    part.button = element("button", { type: "button", onclick: point, onfocus: point, onpointermove: point }, part.name, amount);
    part.button.style.setProperty("--share", `${(100 * Math.abs(part.contribution)) / largest}%`);
    part.button.style.setProperty("--tint", part.contribution < 0 ? "#f8d3cf" : "#c8e7df");
    return element("li", {}, part.button);
  }));
  pointAt(why.parts[0]);
}

function pointAtPhoto(event) {
  const frame = $("photo").getBoundingClientRect();
  const scale = why.size[0] / frame.width;
  const [x, y] = [(event.clientX - frame.left) * scale, (event.clientY - frame.top) * scale];
  const distance = ({ box }) => Math.hypot(box[0] + box[2] / 2 - x, box[1] + box[3] / 2 - y);
  const under = why.parts.filter(({ box }) => box && x >= box[0] && y >= box[1] && x <= box[0] + box[2] && y <= box[1] + box[3]);
  if (under.length) pointAt(under.sort((one, other) => distance(one) - distance(other))[0]);
}

function pointAt(part) {
  if (part === pointed) return;
  pointed = part;
  for (const each of why.parts) each.button.setAttribute("aria-pressed", each === part);
  const [width, height] = why.size;
  const [x, y, w, h] = part.box ?? [0, 0, width, height];
  const share = (length, side) => `${(100 * length) / side}%`;
  Object.assign($("outline").style, { left: share(x, width), top: share(y, height), width: share(w, width), height: share(h, height) });
  $("outline").hidden = !part.box;
  $("part-title").textContent = `${part.name[0].toUpperCase()}${part.name.slice(1)} speaks for ${part.contribution < 0 ? why.rival : why.label}`;
  told?.(part);

  const [pen, side, scale] = [$("crop").getContext("2d"), Math.max(w, h), why.picture.naturalWidth / width];
  const start = (at, length, all) => (side < all ? Math.min(Math.max(at + (length - side) / 2, 0), all - side) : (all - side) / 2);
  pen.clearRect(0, 0, 200, 200);
  pen.drawImage(why.picture, start(x, w, width) * scale, start(y, h, height) * scale, side * scale, side * scale, 0, 0, 200, 200);
  for (const [id, label] of [["for-tiles", why.label], ["against-tiles", why.rival]]) {
    const tiles = part.examples.filter((example) => example.label === label).map(tile);
    $(id).replaceChildren(...(tiles.length ? tiles : [missing("Not seen in this class")]));
  }
}

const missing = (text) => element("div", { className: "missing" }, text);

export function tile({ label, path, url }) {
  const absent = missing(path ? `${path} was not found` : "No photo");
  if (!url) return absent;
  const image = element("img", { src: url, alt: `A labelled photo of ${label}`, title: path ?? "", onerror: () => image.replaceWith(absent) });
  return image;
}
