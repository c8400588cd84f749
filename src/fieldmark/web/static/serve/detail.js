// One photo's answer, its reasons, and similar photos. Nothing of one photo stays once another is chosen.

import { $, element, isAway, sentence, serverBack, wrapping } from "../api.js";
import { showParts, tile } from "../parts.js";
import { askAbout, batch, setBox, stateOf } from "./batch.js";
import { drawBox } from "./box.js";

const HEADLINES = { unknown: "Like no known class", error: "Cannot be used", failed: "Not answered", lost: "Not answered", box: "Needs a box", waiting: "Waiting…" };
const CAUTIONS = { unsure: "It lies between known classes.", unknown: "It is like nothing that the model was trained on. Below is only the closest class." };
const WAITING = "Waiting for the server…"; // the batch says why
let entry, drawnFrom, held, redo;
let turn = 0;
let searches = 0;

export const headline = (each) => HEADLINES[stateOf(each)] ?? String(each.row.label);

const facts = () => [entry.row, entry.file, stateOf(entry)];
// Without the training photos, there is no picture to ask for.
const reachable = (example) => (batch.about?.has_photos ? example : { ...example, url: null });

export function refreshDetail() {
  if (entry && facts().some((fact, place) => fact !== drawnFrom[place])) show(entry);
}

export function show(chosen) {
  [entry, turn] = [chosen, turn + 1];
  [$("welcome").hidden, $("detail").hidden] = [Boolean(entry), !entry];
  if (!entry) return;
  drawnFrom = facts();
  const [{ row, file }, state] = [entry, stateOf(entry)];
  $("label").textContent = headline(entry);
  $("path").textContent = entry.path;
  Object.assign($("status"), { className: `status ${state}`, textContent: state, hidden: !row });
  $("verdict").textContent = entry.fault ?? [CAUTIONS[state], row?.message && sentence(row.message)].filter(Boolean).join(" ");
  $("detail").ariaBusy = "false";
  showOnly(null, file ? "" : "Choose this photo again to see its reasons.");
  if (state === "box") askForBox();
  else if (file && row?.label != null) explain(null);
}

function showOnly(panel, note = "", retry = null) {
  for (const id of ["explained", "boxing"]) $(id).hidden = id !== panel;
  $("found").hidden = true;
  $("draw").hidden = panel === "boxing" || !entry.file || !entry.row || (entry.row.status === "error" && !entry.box);
  [$("note").textContent, $("again").hidden, redo] = [note, !retry, retry];
}

/** Ask the server for something with a picture, and draw it unless something else has been asked for since. */
async function load(route, fields, draw) {
  const own = ++turn;
  $("detail").ariaBusy = "true";
  try {
    const found = await askAbout(entry, route, fields);
    const picture = element("img", { src: found.picture });
    await picture.decode();
    if (own === turn) draw({ ...found, picture });
  } catch (error) {
    const again = () => load(route, fields, draw);
    if (own === turn && isAway(error)) {
      showOnly(null, WAITING);
      serverBack().then(() => own === turn && again());
    } else if (own === turn) showOnly(null, error.message, again);
  }
  if (own === turn) $("detail").ariaBusy = "false";
}

function explain(versus) {
  if (versus === null) $("note").textContent = "Working out the reasons…";
  load("explain", { versus }, (why) => {
    if ($("explained").hidden) showOnly("explained");
    const parts = why.parts.map((part) => ({ ...part, examples: part.examples.map(reachable) }));
    showParts({ ...why, parts }, batch.about?.classes ?? [why.rival], { samePhoto: versus !== null, onHold });
  });
}

function onHold(part) {
  held = part;
  $("find-part").hidden = !part.box;
  $("find-part").textContent = `Find photos with a similar ${part.name}`;
}

function askForBox() {
  showOnly(null, "Opening the photo…");
  load("preview", { box: null }, ({ picture, size }) => {
    showOnly("boxing");
    drawBox(picture, size, entry.box, (box) => {
      setBox(entry, box ?? (batch.about?.needs_boxes ? [0, 0, ...size] : undefined));
      $("detail").focus({ preventScroll: true });
    });
  });
}

async function find(part) {
  const [asked, search] = [drawnFrom, ++searches];
  const [hits, error] = await askAbout(entry, "similar", { part: part?.name }).then((found) => [found], (failure) => [[], failure]);
  const isWanted = () => asked === drawnFrom && search === searches;
  if (!isWanted()) return;
  const away = error && isAway(error);
  if (away) serverBack().then(() => isWanted() && find(part));
  $("found-title").textContent = away ? WAITING : error?.message ?? `The most similar training photos${part ? `, by ${part.title}` : ""}`;
  $("similar").replaceChildren(...hits.map((hit) =>
    element("li", {}, tile(reachable(hit)), ...wrapping(`${hit.label} `), element("span", { className: "light" }, hit.score.toFixed(2)))));
  $("found").hidden = false;
  $("found").scrollIntoView({ block: "nearest" });
}

$("versus").onchange = () => explain($("versus").value);
$("find-whole").onclick = () => find(null);
$("find-part").onclick = () => find(held);
$("draw").onclick = askForBox;
$("again").onclick = () => redo();
