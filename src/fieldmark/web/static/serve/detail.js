// One photo's answer, its reasons, and similar photos. Nothing of one photo stays once another is chosen.

import { $, counted, element, isAway, sentence, serverBack, wrapping } from "../api.js";
import { showParts, tile } from "../parts.js";
import { askAbout, batch, setBox, stateOf } from "./batch.js";
import { drawBox } from "./box.js";
import { drawScene } from "./scene.js";

const HEADLINES = { unknown: "Like no known class", empty: "Nothing was found", error: "Cannot be used", failed: "Not answered", lost: "Not answered", box: "Needs a box", waiting: "Waiting…" };
const CAUTIONS = { unsure: "It lies between known classes.", unknown: "It is like nothing that the model was trained on. Below is only the closest class." };
const WAITING = "Waiting for the server…"; // the batch says why
const SCENE = 3000; // pixels along a side, so that small objects can be zoomed to
let entry, drawnFrom, held, redo;
let object = null; // the row of the found object that is explained
let turn = 0;
let searches = 0;

export const headline = (each) => (each.objects ? counted(each.objects.length, "object") : HEADLINES[stateOf(each)] ?? String(each.row.label));

const objectBox = () => (object ? { box: [object.x, object.y, object.width, object.height].join() } : {});

const facts = () => [entry.row, entry.file, stateOf(entry)];
// Without the training photos, there is no picture to ask for.
const reachable = (example) => (batch.about?.has_photos ? example : { ...example, url: null });

export function refreshDetail() {
  if (entry && facts().some((fact, place) => fact !== drawnFrom[place])) show(entry);
}

export function show(chosen) {
  [entry, object, turn] = [chosen, null, turn + 1];
  $("scene").hidden = true;
  [$("welcome").hidden, $("detail").hidden] = [Boolean(entry), !entry];
  if (!entry) return;
  drawnFrom = facts();
  const [{ row, file }, state] = [entry, stateOf(entry)];
  $("label").textContent = headline(entry);
  $("path").textContent = entry.path;
  Object.assign($("status"), { className: `status ${state}`, textContent: state, hidden: !row || Boolean(entry.objects) });
  $("verdict").textContent = entry.fault ?? [!entry.objects && CAUTIONS[state], row?.message && sentence(row.message)].filter(Boolean).join(" ");
  $("detail").ariaBusy = "false";
  showOnly(null, file ? "" : "Choose this photo again to see its reasons.");
  if (state === "box") askForBox();
  else if (file && (entry.objects || state === "empty")) showScene();
  else if (file && row?.label != null) explain(null);
}

function showOnly(panel, note = "", retry = null) {
  for (const id of ["explained", "boxing"]) $(id).hidden = id !== panel;
  $("found").hidden = true;
  $("draw").hidden = panel === "boxing" || batch.about?.finds || !entry.file || !entry.row || (entry.row.status === "error" && !entry.box);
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

function showScene() {
  showOnly(null, "Opening the photo…");
  load("preview", { side: SCENE }, ({ picture, size }) => {
    showOnly(null);
    drawScene(picture, size, entry.objects ?? [], (row) => {
      [object, searches, $("found").hidden] = [row, searches + 1, true];
      explain(null);
    });
  });
}

function explain(versus) {
  if (versus === null && $("explained").hidden) $("note").textContent = "Working out the reasons…";
  load("explain", { versus, ...objectBox() }, (why) => {
    if ($("explained").hidden) showOnly("explained");
    const parts = why.parts.map((part) => ({ ...part, examples: part.examples.map(reachable) }));
    const classes = [...new Set([...(batch.about?.classes ?? []), why.rival])]; // an only class's rival is the background
    showParts({ ...why, parts }, classes, { samePhoto: versus !== null, onHold, unit: object ? "object" : "photo" });
    if (object) $("summary").scrollIntoView({ block: "nearest" });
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
  const [hits, error] = await askAbout(entry, "similar", { part: part?.name, ...objectBox() }).then((found) => [found], (failure) => [[], failure]);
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
