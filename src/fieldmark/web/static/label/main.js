// The labelling page: its three views, what stands around them, and the keys.

import { $, complain, counted, element, wrapping } from "../api.js";
import { browse, browsedClass, browsing } from "./browsing.js";
import { decidingKey } from "./deciding.js";
import { labelling } from "./labelling.js";
import { change, project, refreshStatus } from "./project.js";
import { results } from "./results.js";

const POLL = 1000; // milliseconds within which another tab's labels or a stopped server are noticed
const VIEWS = { "#label": labelling, "#browse": browsing, "#results": results };
const view = () => VIEWS[location.hash];
let drawing, drawnClasses;

async function redraw() {
  drawing = true;
  await view().show().catch(complain);
  drawing = false;
}

function enter() {
  if (!view()) history.replaceState(null, "", "#label");
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = `${link.getAttribute("href") === location.hash}`;
  [$("work").hidden, $("figures").hidden] = [view() === results, view() !== results];
  $("browsing").hidden = view() !== browsing;
  $("pages").hidden = $("advice").hidden = $("guide").hidden = $("decide").hidden = true;
  $("grid").replaceChildren();
  return redraw().then(project.onStatus);
}

project.onStatus = () => {
  const { status } = project;
  if (!view() || !window.onhashchange) return; // before the first view is entered
  document.title = `${status.name} · Fieldmark`;
  const audit = status.auditWaiting ? `, ${status.auditWaiting} to audit` : "";
  $("about").textContent = `${status.name}: ${counted(status.photos, "photo")}, ${status.checked} checked, ${counted(status.classes.length, "class")}${audit}`;
  $("describing").hidden = !status.describing;
  if (status.described) Object.assign($("meter"), { max: status.photos, value: status.described });
  $("described").textContent = `Looked at ${status.described} of ${status.photos}.${status.described ? " You can label meanwhile." : ""}`;
  if (status.trouble) complain({ message: status.trouble });
  $("faults").hidden = !status.unusable;
  $("faults").firstChild.textContent = `${counted(status.unusable, "file")} cannot be used`;
  $("faults").lastChild.replaceChildren(...status.faults.map((fault) => element("li", {}, fault)));
  $("undo").disabled = !status.undo;
  $("undo").title = status.undo ? `${counted(status.undo.photos, "photo")}: ${status.undo.kind === "imported" ? "imported" : (status.undo.label ?? "skipped")}` : "";
  drawClasses(status.classes);
  view().onStatus(status);
  if (!project.busy && !drawing && view().stale(status)) redraw();
};

function drawClasses(classes) {
  const now = JSON.stringify([classes, browsedClass()]);
  if (now === drawnClasses) return; // or the focus would be lost every second
  drawnClasses = now;
  const entry = (label, text, count) => element("li", {}, element("button",
    { type: "button", ariaCurrent: `${label === browsedClass()}`, onclick: () => browse({ label, status: "" }) },
    element("span", {}, ...wrapping(text)), element("span", { className: "light" }, count)));
  $("class-list").replaceChildren(entry("", "All photos", ""), ...classes.map(({ name, checked, all }) => entry(name, name, `${checked} / ${all}`)));
  $("names").replaceChildren(...classes.map(({ name }) => new Option(name)));
}

$("undo").onclick = () => change("undo", { action: project.status.undo.action }, redraw);

document.onkeydown = (event) => {
  const [key, target] = [event.key.toLowerCase(), /** @type {HTMLElement} */ (event.target)];
  if (target.matches("input") && key === "escape") target.blur();
  if ($("viewer").open || target.matches("input, select") || (target.matches("button, a, summary") && ["enter", " "].includes(key))) return;
  if (event.repeat && !key.startsWith("arrow")) return event.preventDefault(); // a held key must not accept unseen photos
  if (event.ctrlKey || event.metaKey ? key === "z" : key === "u") $("undo").click();
  else if (event.ctrlKey || event.metaKey || event.altKey || !decidingKey(key)) return;
  event.preventDefault();
};

for (await refreshStatus(); !project.status; await refreshStatus()) await new Promise((done) => setTimeout(done, POLL));
window.onhashchange = enter;
await enter();
for (;;) {
  await new Promise((done) => setTimeout(done, POLL));
  await refreshStatus();
}
