// The view of the accuracy, the counts and the progress, with the audit and the downloads.

import { $, call, counted, element, get, newest, percent, save, send } from "../api.js";
import { clearCounts, drawCounts } from "./counts.js";
import { change, project, report, unit } from "./project.js";

const askResults = newest(() => get("results"));
let revision = -1;
let files = -1;

export const results = {
  async show() {
    revision = -1;
    $("accuracy").textContent = "Bringing the guesses up to date…";
    $("audit-note").textContent = "";
    clearCounts();
    // 409 means that a refit is under way, after which `stale` brings us here again.
    const found = project.status.fresh && (await askResults().catch((error) => (error.status === 409 ? null : Promise.reject(error))));
    if (found) draw(found);
  },
  stale: (status) => status.revision !== revision || status.files !== files,
  onStatus({ fresh }) {
    for (const button of $("figures").querySelectorAll("button")) button.disabled = !fresh || button.ariaBusy === "true";
  },
};

function draw({ accuracy: { accuracy, interval, audited, labels_since: since }, counts, folders, progress, ...found }) {
  ({ revision, files } = found);
  const waiting = project.status.auditWaiting ? ` ${counted(project.status.auditWaiting, unit())} of the audit still wait under Label.` : "";
  const later = since ? ` You have added ${counted(since, "label")} since, so it is probably higher now; audit again to see.` : "";
  $("accuracy").textContent = accuracy === null ? "How many are right? An audit will tell" : audited ? `${Math.floor(100 * interval[0])}% to ${Math.ceil(100 * interval[1])}% of the pile is right` : `Every ${unit()} is checked`;
  $("audit-note").textContent = waiting + (accuracy === null
    ? ` The ${unit()}s that you labelled were the hardest, so they cannot tell. Check a random sample, which also corrects the counts.`
    : audited ? ` That is the 95% interval around ${percent(accuracy)}, by an audit of ${audited} random ${unit()}s. A larger audit narrows it.${later}` : "");
  drawCounts(counts, folders);
  $("plot").replaceChildren(progress.length ? plot(progress) : element("p", {}, "It appears once you have judged 20 guesses."));
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function plot(points) {
  const [width, height, left, bottom, last] = [Math.min($("plot").clientWidth, 720), 190, 44, 160, points.at(-1)[0]];
  const [x, y] = [(labels) => left + ((width - left - 10) * labels) / last, (share) => bottom - (bottom - 10) * share];
  const rules = [0, 0.25, 0.5, 0.75, 1].flatMap((share) => [
    shape("line", { x1: left, x2: x(last), y1: y(share), y2: y(share) }),
    shape("text", { x: left - 6, y: y(share) + 4, "text-anchor": "end" }, percent(share))]);
  return shape("svg", { width, height, role: "img", "aria-label": `Lately ${percent(points.at(-1)[1])} were corrected` }, ...rules,
    shape("polyline", { points: points.map(([labels, share]) => `${x(labels)},${y(share)}`).join(" ") }),
    ...points.map(([labels, share]) => shape("circle", { cx: x(labels), cy: y(share), r: 3.5 })),
    shape("text", { x: left, y: height - 8 }, "0"),
    shape("text", { x: x(last), y: height - 8, "text-anchor": "end" }, `${counted(last, `suggested ${unit()}`)}`));
}

$("auditing").onsubmit = (event) => {
  event.preventDefault();
  const count = Number($("audit-size").value);
  const redraw = () => (location.hash = "#label");
  change("audit", { count }, { said: "", redraw, redrawAnew: results.show });
};

$("downloads").onclick = async ({ target }) => {
  const sidecars = target.value === "sidecars";
  if (!target.value || (sidecars && !confirm("Write a small .xmp file beside each photo, for digiKam, darktable and Lightroom? The photos are not changed."))) return;
  const text = target.textContent;
  Object.assign(target, { disabled: true, ariaBusy: "true", textContent: `${text}: working…` });
  try {
    if (sidecars) await send("sidecars", {});
    else await save(await call(`download/${target.value}`), target.value);
    $("written").textContent = sidecars ? "The keywords are written." : "";
    report(null);
  } catch (error) {
    report(error);
  } finally {
    Object.assign(target, { disabled: false, ariaBusy: "false", textContent: text });
  }
};
