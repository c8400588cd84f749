// One uploaded photo's answer, its parts, and similar photos.

import { $, complain, element, percent, post, wrapping } from "./api.js";
import { showParts, tile } from "./parts.js";

let model, file, pointed;
let asked = 0;

export function setUp(about) {
  model = about;
  $("versus").onchange = () => show(file, $("versus").value);
  $("find-whole").onclick = () => find(null);
  $("find-part").onclick = () => find(pointed.name);
}

// Without the training photos, there is no picture to ask for.
const reachable = (example) => (model.has_photos ? example : { ...example, url: null });

export async function show(photo, versus) {
  const turn = ++asked;
  $("detail").setAttribute("aria-busy", "true");
  try {
    const found = await post("explain", { photo, versus });
    const picture = element("img", { src: found.picture });
    await picture.decode();
    if (turn !== asked) return;
    file = photo;
    complain(null);
    draw({ ...found, picture, parts: found.parts.map((part) => ({ ...part, examples: part.examples.map(reachable) })) });
  } catch (error) {
    complain(error);
  } finally {
    if (turn === asked) $("detail").setAttribute("aria-busy", "false");
  }
}

function draw(why) {
  $("welcome").hidden = $("found").hidden = true;
  $("detail").hidden = false;
  $("label").textContent = why.label;
  Object.assign($("status"), { className: `status ${why.status}`, textContent: why.status });
  const caution = { unsure: "It lies between known classes. ", unknown: "It is like nothing trained; this is only the closest class. " };
  $("verdict").textContent = `${caution[why.status] ?? ""}Confidence ${percent(why.confidence)}, ahead of ${why.rival} by ${why.margin.toFixed(3)}.`;
  showParts(why, model.classes, (part) => {
    pointed = part;
    $("find-part").hidden = !part.box;
    $("find-part").textContent = `Find photos with a similar ${part.name}`;
  });
}

async function find(part) {
  const turn = asked;
  try {
    const hits = await post("similar", { photo: file, part });
    if (turn !== asked) return;
    $("found-title").textContent = `The most similar training photos${part ? `, by ${part}` : ""}`;
    $("similar").replaceChildren(...hits.map((hit) =>
      element("li", {}, tile(reachable(hit)), ...wrapping(`${hit.label} `), element("span", { className: "light" }, hit.score.toFixed(2)))));
    $("found").hidden = false;
    $("found").scrollIntoView({ block: "nearest" });
  } catch (error) {
    complain(error);
  }
}
