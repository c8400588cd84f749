// The page of `serve`: taking in photos, and the figures of the batch.

import { $, complain, counted, element, percent, save, send, wrapping } from "./api.js";
import { add, adopt, batch, clear, haltOn, retry, rowsToSave, start, stateOf } from "./serve/batch.js";
import { refreshDetail } from "./serve/detail.js";
import { drawList, selectFirstOf } from "./serve/list.js";
import { countsOf } from "./serve/scene.js";

const FEWEST_VOTES = 20; // fewer photos say too little of their accuracy
let described = null;

batch.onChange = (changed) => {
  if (batch.about !== described) describe((described = batch.about));
  drawProgress();
  drawList(changed);
  refreshDetail();
};

function describe({ classes, estimated_accuracy: accuracy, needs_boxes: needsBoxes, finds }) {
  const estimate = accuracy === null || finds ? "" : `, about ${percent(accuracy)} right on photos like its training photos`;
  $("about").textContent = `${finds ? "It finds and counts objects of " : ""}${counted(classes.length, "class")}${estimate}`;
  $("classes").replaceChildren(...classes.map((name) => element("li", {}, ...wrapping(name))));
  $("boxes-needed").hidden = !needsBoxes;
  [$("naming").hidden, $("finding").hidden] = [finds, !finds];
}

function drawProgress() {
  const { entries, halt } = batch;
  const count = (state) => entries.filter((entry) => stateOf(entry) === state).length;
  const [done, waiting, failed, lost] = [entries.filter((entry) => entry.row).length, count("waiting"), count("failed"), count("lost")];
  $("bar").hidden = !entries.length;
  const ending = halt ? ", stopped" : waiting ? "…" : " answered";
  $("progress").textContent = done < entries.length ? `${done} of ${entries.length}${ending}` : counted(done, "photo");
  $("download").disabled = !done || (waiting > 0 && !halt);

  const swapped = halt?.status === 409;
  const cure = swapped ? " These rows are the earlier model's, and can still be downloaded." : halt?.status === 0 ? " The page carries on when it is back." : "";
  $("halt").hidden = !halt && !failed;
  $("halt-text").textContent = halt ? halt.message + cure : `${counted(failed, "photo")} could not be answered.`;
  Object.assign($("retry"), swapped ? { textContent: "Answer all with the new model", onclick: adopt } : { textContent: "Try again", onclick: retry });
  $("restored").hidden = entries.every((entry) => entry.file);
  $("restored").textContent = `The answers were kept when the page was reloaded, but a browser cannot keep the photos. Choose them again to see their reasons${lost ? `, and to finish the other ${lost}` : ""}.`;

  $("totals").replaceChildren(...countsOf(entries.flatMap((entry) => entry.objects ?? [])));

  const votes = entries.filter((entry) => !entry.objects).map((entry) => entry.row?.vote).filter((vote) => vote != null);
  const likely = Math.min(votes.reduce((sum, vote) => sum + vote, 0) / votes.length, 0.99);
  $("likely").hidden = votes.length < FEWEST_VOTES;
  $("likely").textContent = `Judging by their margins, about ${percent(likely)} of these best guesses are right.`;
}

function take(files) {
  complain(null);
  selectFirstOf(add(files));
}

async function* walk(entry) {
  if (entry.name.startsWith(".") || ["thumbs.db", "desktop.ini", "__macosx"].includes(entry.name.toLowerCase())) return;
  if (entry.isFile) return yield [await new Promise((...ends) => entry.file(...ends)), entry.fullPath.slice(1)];
  const reader = entry.createReader();
  for (let found; (found = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    for (const child of found) yield* walk(child);
  }
}

$("files").onchange = ({ target }) => {
  take([...target.files].map((file) => [file, file.name]));
  target.value = "";
};
document.ondragover = (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
};
document.ondragleave = () => document.body.classList.remove("dragging");
document.ondrop = async (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  const dropped = [...event.dataTransfer.items].filter((item) => item.kind === "file").map((item) => ({ entry: item.webkitGetAsEntry(), file: item.getAsFile() }));
  const files = [];
  for (const { entry, file } of dropped) {
    if (entry?.isDirectory) for await (const found of walk(entry)) files.push(found);
    else files.push([file, file.name]);
  }
  take(files);
};
$("download").onclick = async () => {
  try {
    await save(await send("csv", rowsToSave()), "answers.csv");
    complain(null);
  } catch (error) {
    complain(haltOn(error) ? null : error);
  }
};
$("clear").onclick = () => confirm(`Take all ${counted(rowsToSave().length, "row")} off the list?`) && clear();

start();
