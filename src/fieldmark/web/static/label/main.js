// The labelling page: its three views, what stands around them, and the keys.

import { $, counted, element, wrapping } from "../api.js";
import { browse, browsedClass, browsing } from "./browsing.js";
import { decidingKey } from "./deciding.js";
import { clearGrid } from "./grid.js";
import { labelling } from "./labelling.js";
import { showMissing } from "./missing.js";
import { change, inWords, project, refreshStatus, report, unit } from "./project.js";
import { results } from "./results.js";

const POLL = 1000; // milliseconds within which another tab's labels or a stopped server are noticed
const VIEWS = { "#label": labelling, "#browse": browsing, "#results": results };
const view = () => VIEWS[location.hash];
let drawing, drawnClasses;

async function redraw() {
  drawing = true;
  project.outOfDate = false;
  await view().show().catch(report);
  drawing = false;
}

function enter() {
  if (!view()) history.replaceState(null, "", "#label");
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = `${link.getAttribute("href") === location.hash}`;
  [$("work").hidden, $("figures").hidden] = [view() === results, view() !== results];
  $("browsing").hidden = view() !== browsing;
  $("pages").hidden = $("advice").hidden = $("guide").hidden = $("decide").hidden = true;
  clearGrid();
  report(null);
  return redraw().then(project.onStatus);
}

project.onStatus = () => {
  const { status } = project;
  if (!view() || !window.onhashchange) return; // before the first view is entered
  document.title = `${status.name} · Fieldmark`;
  const audit = status.auditWaiting ? `, ${status.auditWaiting} to audit` : "";
  const pile = counted(status.objects, unit()) + (unit() === "photo" ? "" : ` in ${counted(status.pictures, "photo")}`);
  for (const word of document.querySelectorAll(".units")) word.textContent = `${unit()}s`;
  showMissing(status);
  $("about").textContent = `${status.name}: ${pile}, ${status.checked} checked, ${counted(status.classes.length, "class")}${audit}`;
  $("describing").hidden = !status.describing;
  if (status.described) Object.assign($("meter"), { max: status.photos, value: status.described });
  $("described").textContent = `Looked at ${status.described} of ${status.photos}.${status.described ? " You can label meanwhile." : ""}`;
  $("faults").hidden = !status.unusable;
  $("faults").firstChild.textContent = `${counted(status.unusable, "file")} cannot be used`;
  $("faults").lastChild.replaceChildren(...status.faults.map((fault) => element("li", {}, fault)));
  for (const way of ["undo", "redo"]) {
    $(way).disabled = !status[way];
    $(way).title = status[way] ? inWords(status[way]) : "";
  }
  drawClasses(status.classes);
  view().onStatus(status);
  if (!project.busy && !drawing && (project.outOfDate || view().stale(status))) redraw();
};

function drawClasses(classes) {
  const now = JSON.stringify([classes, browsedClass(), unit()]);
  if (now === drawnClasses) return; // or the focus would be lost every second
  drawnClasses = now;
  const entry = (label, text, count) => element("li", {}, element("button",
    { type: "button", ariaCurrent: `${label === browsedClass()}`, onclick: () => browse({ label, status: "" }) },
    element("span", {}, ...wrapping(text)), element("span", { className: "light" }, count)));
  $("class-list").replaceChildren(entry("", `All ${unit()}s`, ""), ...classes.map(({ name, checked, all }) => entry(name, name, `${checked} / ${all}`)));
  $("names").replaceChildren(...classes.map(({ name }) => new Option(name)));
}

for (const [way, done] of [["undo", "Undid"], ["redo", "Redid"]]) {
  $(way).onclick = () => {
    const last = project.status[way];
    change(way, { action: last.action }, { said: `${done} ${inWords(last)}`, redraw });
  };
}

// What was clicked gives up the focus, or Enter would press it again instead of accepting.
document.addEventListener("click", (event) => {
  const control = /** @type {Element} */ (event.target).closest("button, a, summary");
  const byPointer = event.detail > 0;
  if (byPointer && control instanceof HTMLElement && !$("viewer").open) control.blur();
}, { capture: true });

/**
 * The button for undoing or redoing that a key presses, if any.
 * @param {KeyboardEvent} event
 */
function historyButton(event) {
  const key = event.key.toLowerCase();
  if (!(event.ctrlKey || event.metaKey)) return { u: $("undo"), r: $("redo") }[key];
  return { z: event.shiftKey ? $("redo") : $("undo"), y: $("redo") }[key];
}

document.onkeydown = (event) => {
  const [key, target] = [event.key.toLowerCase(), /** @type {HTMLElement} */ (event.target)];
  if (event.repeat && key === "enter") return event.preventDefault(); // held, it would press a button again and again
  if (target.matches("input") && key === "escape") target.blur();
  if ($("viewer").open || target.matches("input, select")) return;
  if (target.matches("button, a, summary") && ["enter", " "].includes(key)) return;
  if (event.repeat && key.length === 1) return event.preventDefault(); // a held key decides once
  const button = historyButton(event);
  if (button) button.click();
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
