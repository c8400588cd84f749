// The tables of counts, for the whole pile and for each folder. Every column names its unit.

import { $, element, sentence, wrapping } from "../api.js";
import { unit } from "./project.js";

const MOST_LINES = 1000; // of the folders' table; more would slow the page, and the download has them all
const MEANINGS = {
  individuals: "Individuals are the most seen in any one photo of an event, added up over the events.",
  events: "An event is one class at one camera, until 30 minutes pass with none of it; a photo with no time is one of its own.",
};

/** @typedef {{title: string, cell: (line: any) => string | number, className?: string}} Column */

export function clearCounts() {
  for (const id of ["counts-head", "counts", "counts-note"]) $(id).replaceChildren();
  $("by-folder").hidden = true;
}

export function drawCounts(counts, folders) {
  const lines = counts.map((line) => ({ ...line, objects: line.checked + line.guessed }));
  const audited = lines.some((line) => line.interval);
  const others = Object.keys(MEANINGS).filter((name) => [...lines, ...folders].some((line) => line[name] !== line.objects));
  const units = `${unit()}s`;
  const first = [
    { title: "Class", cell: (line) => line.name, className: "words" },
    { title: sentence(units, audited ? ", estimated" : ""), cell: (line) => line.count, className: "count" },
    { title: "95% interval", cell: (line) => line.interval?.join(" to ") ?? "needs an audit" },
  ];
  const shares = ["checked", "guessed"].map((name) => ({ title: sentence(name, ` ${units}`), cell: (line) => line[name] }));
  const last = others.map((name) => ({ title: sentence(name, ""), cell: (line) => line[name] }));
  drawTable("counts", [...first, ...shares, ...last], lines);
  const notes = others.map((name) => MEANINGS[name]);
  if (audited && others.length) notes.push(`The audit corrects only the count of ${units}.`);
  $("counts-note").textContent = notes.join(" ");

  $("by-folder").hidden = $("folder-download").hidden = !folders.length;
  const folder = { title: "Folder", cell: (line) => line.folder, className: "words" };
  drawTable("folders", [folder, ...first, ...last], folders.slice(0, MOST_LINES));
  $("folders-note").textContent = folders.length > MOST_LINES ? `These are the first ${MOST_LINES} lines; the download has them all.` : "";
}

/**
 * @param {string} id
 * @param {Column[]} columns
 * @param {any[]} lines
 */
function drawTable(id, columns, lines) {
  const titles = columns.map(({ title, className = "" }) => element("th", { className }, title));
  const cells = (line) => columns.map(({ cell, className = "" }) => element("td", { className }, ...wrapping(cell(line))));
  $(`${id}-head`).replaceChildren(element("tr", {}, ...titles));
  $(id).replaceChildren(...lines.map((line) => element("tr", {}, ...cells(line))));
}
