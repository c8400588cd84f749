// One photo's explanation: its parts, each beside the same part in both rival classes, and similar photos.

import { $, complain, element, percent, post, wrapping } from "./api.js";

let model, file, why, pointed;
let asked = 0;

export function setUp(about) {
  model = about;
  $("versus").onchange = () => show(file, $("versus").value);
  $("find-whole").onclick = () => find(null);
  $("find-part").onclick = () => find(pointed.name);
  $("frame").onpointermove = $("frame").onpointerdown = pointAtPhoto;
}

export async function show(photo, versus) {
  const turn = ++asked;
  $("detail").setAttribute("aria-busy", "true");
  try {
    const found = await post("explain", { photo, versus });
    const picture = element("img", { src: found.picture });
    await picture.decode();
    if (turn !== asked) return;
    [file, why, pointed] = [photo, { ...found, picture }, null];
    complain(null);
    draw();
  } catch (error) {
    complain(error);
  } finally {
    if (turn === asked) $("detail").setAttribute("aria-busy", "false");
  }
}

function draw() {
  $("welcome").hidden = $("found").hidden = true;
  $("detail").hidden = false;
  $("label").textContent = $("for").textContent = why.label;
  $("against").textContent = why.rival;
  Object.assign($("status"), { className: `status ${why.status}`, textContent: why.status });
  const caution = { unsure: "It lies between known classes. ", unknown: "It is like nothing trained; this is only the closest class. " };
  $("verdict").textContent = `${caution[why.status] ?? ""}Confidence ${percent(why.confidence)}, ahead of ${why.rival} by ${why.margin.toFixed(3)}.`;
  $("photo").src = why.picture.src;
  $("frame").style.maxWidth = `${(460 * why.size[0]) / why.size[1]}px`;
  const rivals = model.classes.filter((name) => name !== why.label);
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
  $("outline").hidden = $("find-part").hidden = !part.box;
  $("part-title").textContent = `${part.name[0].toUpperCase()}${part.name.slice(1)} speaks for ${part.contribution < 0 ? why.rival : why.label}`;
  $("find-part").textContent = `Find photos with a similar ${part.name}`;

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

function tile({ label, path, url }) {
  const absent = missing(path ? `${path} was not found` : "No photo");
  if (!model.has_photos) return absent;
  const image = element("img", { src: url, alt: `A training photo of ${label}`, title: path ?? "", onerror: () => image.replaceWith(absent) });
  return image;
}

async function find(part) {
  const turn = asked;
  try {
    const hits = await post("similar", { photo: file, part });
    if (turn !== asked) return;
    $("found-title").textContent = `The most similar training photos${part ? `, by ${part}` : ""}`;
    $("similar").replaceChildren(...hits.map((hit) =>
      element("li", {}, tile(hit), ...wrapping(`${hit.label} `), element("span", { className: "light" }, hit.score.toFixed(2)))));
    $("found").hidden = false;
    $("found").scrollIntoView({ block: "nearest" });
  } catch (error) {
    complain(error);
  }
}
