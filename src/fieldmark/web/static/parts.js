// A photo's evidence, and each part beside the same part in both rival classes. Both pages show it in their #reasons.
// Pointing at a part previews it, and a click holds it.

import { $, element, isAway, percent, placeBox, sentence, serverBack, wrapping } from "./api.js";

$("reasons").innerHTML = `
  <dl id="odds"></dl>
  <p id="summary"></p>
  <div id="evidence">
    <div id="seen">
      <div id="frame"><img id="photo" alt="Your picture"><img id="map" alt="Where the evidence lies"><div id="outline"></div></div>
      <label class="legend"><input id="show-map" type="checkbox" checked>
        <span>Map of the evidence: <span class="for">orange</span> for the answer, <span class="against">blue</span> for its rival</span></label>
      <label class="choice">Compare with <select id="versus"></select></label>
    </div>
    <div id="comparison">
      <h3 id="part-title"></h3>
      <figure id="own"><figcaption>This <span class="unit"></span></figcaption><div class="tiles"><canvas id="crop" width="200" height="200" role="img" aria-label="The part in your picture"></canvas></div></figure>
      <figure><figcaption id="for" class="for"></figcaption><div id="for-tiles" class="tiles"></div></figure>
      <figure><figcaption id="against" class="against"></figcaption><div id="against-tiles" class="tiles"></div></figure>
    </div>
    <div id="shares">
      <h3>Shares of the evidence <span class="light">Point at a part to see it, here or on the <span class="unit"></span>. A click holds it.</span></h3>
      <ul id="parts"></ul>
    </div>
  </div>
`;

let why, shown, held, chosen, told;

/** `found.picture` is a loaded image. For the `samePhoto`, a part that was clicked stays held. */
export function showParts(found, classes, { samePhoto = false, onHold = null, unit = "photo" } = {}) {
  for (const word of $("reasons").querySelectorAll(".unit")) word.textContent = unit;
  [why, shown, told, chosen] = [found, null, onHold, samePhoto ? chosen : null];
  [$("for").textContent, $("against").textContent, $("summary").textContent] = [why.label, why.rival, why.summary];
  [$("photo").src, $("map").src] = [why.picture.src, why.map];
  $("frame").style.setProperty("--aspect", why.size[0] / why.size[1]);
  $("odds").replaceChildren(...[[why.label, why.confidence, "for"], [why.rival, why.rival_probability, "against"]].flatMap(([name, chance, side]) =>
    [element("dt", { className: side }, ...wrapping(name)), withBar(element("dd", {}, percent(Math.min(Math.max(chance, 1e-3), 0.999))), chance, side)]));
  const rivals = classes.filter((name) => name !== why.label);
  $("versus").replaceChildren(...rivals.map((name) => new Option(name, name, false, name === why.rival)));

  const largest = Math.max(...why.parts.map((part) => Math.abs(part.share))) || 1;
  $("parts").replaceChildren(...why.parts.map((part, place) => {
    const amount = Math.round(100 * part.share);
    part.button = element("button", { type: "button", onclick: () => choose(part), onkeydown: (event) => step(event, place) },
      part.title, element("span", {}, `${amount < 0 ? "−" : amount ? "+" : ""}${Math.abs(amount)}%`));
    part.button.onpointermove = (event) => preview(event, part);
    return element("li", {}, withBar(part.button, Math.abs(part.share) / largest, part.share < 0 ? "against" : "for"));
  }));
  const named = (name) => why.parts.find((part) => part.name === name);
  hold(named(chosen) ?? named(why.deciding) ?? why.parts.reduce((best, part) => (Math.abs(part.share) > Math.abs(best.share) ? part : best)));
}

function withBar(node, length, side) {
  node.classList.add("bar", `bar-${side}`);
  node.style.setProperty("--share", `${100 * length}%`);
  return node;
}

const preview = (event, part) => event.pointerType === "touch" || look(part ?? held);

function hold(part) {
  held = part;
  // The list is one stop for Tab, and arrows move within it.
  for (const each of why.parts) Object.assign(each.button, { ariaPressed: `${each === part}`, tabIndex: each === part ? 0 : -1 });
  told?.(part);
  look(part);
  $("parts").scrollLeft = part.button.offsetLeft - ($("parts").clientWidth - part.button.offsetWidth) / 2;
}

function choose(part) {
  if (!part) return;
  chosen = part.name;
  hold(part);
  if (getComputedStyle($("seen")).display === "contents") $("comparison").scrollIntoView({ block: "nearest" }); // it lies below
}

function step(event, place) {
  const by = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
  if (!by) return;
  event.preventDefault();
  why.parts[place + by]?.button.focus();
  choose(why.parts[place + by]);
}

/** Of the parts under the pointer, the one whose centre is nearest. */
function partAt(event) {
  const frame = $("photo").getBoundingClientRect();
  const scale = why.size[0] / frame.width;
  const [x, y] = [why.box[0] + (event.clientX - frame.left) * scale, why.box[1] + (event.clientY - frame.top) * scale];
  const distance = ({ box }) => Math.hypot(box[0] + box[2] / 2 - x, box[1] + box[3] / 2 - y);
  const under = why.parts.filter(({ box }) => box && x >= box[0] && y >= box[1] && x <= box[0] + box[2] && y <= box[1] + box[3]);
  return under.sort((one, other) => distance(one) - distance(other))[0];
}

$("frame").onpointermove = (event) => preview(event, partAt(event));
$("frame").onclick = (event) => choose(partAt(event));
$("frame").onpointerleave = $("parts").onpointerleave = () => look(held);
$("show-map").onchange = () => $("frame").classList.toggle("plain", !$("show-map").checked);

function look(part) {
  if (part === shown) return;
  shown = part;
  const [[left, top, width, height], [x, y, w, h]] = [why.box, part.box ?? why.box];
  placeBox($("outline"), [x, y, w, h], why.box);
  $("outline").hidden = !part.box;
  const side = part.share < 0 ? "against" : "for";
  $("part-title").replaceChildren(sentence(part.title, ""), element("span", { className: `light ${side}` },
    `${percent(Math.abs(part.share))} of the evidence, for ${part.share < 0 ? why.rival : why.label}`));

  const [pen, reach, scale] = [$("crop").getContext("2d"), Math.max(w, h), why.picture.naturalWidth / width];
  const start = (at, length, all) => (reach < all ? Math.min(Math.max(at + (length - reach) / 2, 0), all - reach) : (all - reach) / 2);
  pen.clearRect(0, 0, 200, 200);
  pen.drawImage(why.picture, start(x - left, w, width) * scale, start(y - top, h, height) * scale, reach * scale, reach * scale, 0, 0, 200, 200);
  for (const [id, label] of [["for-tiles", why.label], ["against-tiles", why.rival]]) {
    const tiles = part.examples.filter((example) => example.label === label).map(tile);
    $(id).replaceChildren(...(tiles.length ? tiles : [missing("Not seen in this class")]));
  }
}

const missing = (text) => element("div", { className: "missing" }, text);

/**
 * A labelled photo; or in its place, why it cannot be shown.
 * @param {{label: string, path: string | null, url: string | null}} example
 */
export function tile(example) {
  const { label, path, url } = example;
  const absent = path ? `${path} was not found` : "No picture";
  if (!url) return missing(absent);
  const image = element("img", { src: url, alt: `A labelled example of ${label}`, title: path ?? "" });
  image.onerror = async () => {
    const reply = await fetch(url).catch(() => ({ status: 0 })); // an image does not tell why it failed
    const mayPass = isAway(reply) || reply.status === 200;
    const causes = { 404: absent, 409: "The server now runs another model" };
    const note = missing(mayPass ? "Waiting for the server…" : (causes[reply.status] ?? "It cannot be shown"));
    image.replaceWith(note);
    if (!mayPass) return;
    await serverBack();
    if (note.isConnected) note.replaceWith(tile(example));
  };
  return image;
}
