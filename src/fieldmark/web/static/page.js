// Taking in photos, and the list of answers.

import { $, call, complain, element, percent, post, save, send, wrapping } from "./api.js";
import { setUp, show } from "./detail.js";

const AT_ONCE = 3;
const FEWEST_VOTES = 20; // fewer photos say too little of their accuracy
const entries = [];
const waiting = [];
let running = 0;
let current = null;

const about = call("model").then((response) => response.json());
about.then((model) => {
  const accuracy = model.estimated_accuracy === null ? "" : `, about ${percent(model.estimated_accuracy)} right on photos like its training photos`;
  $("about").textContent = `${model.classes.length} classes${accuracy}`;
  $("classes").append(...model.classes.map((name) => element("li", {}, ...wrapping(name))));
  setUp(model);
}, complain);

function add(files) {
  complain(null);
  for (const [file, path] of files) {
    const entry = { file, path, row: null, item: element("li") };
    entries.push(entry);
    waiting.push(entry);
    draw(entry);
    $("answers").append(entry.item);
  }
  for (current = null; running < AT_ONCE && waiting.length; running++) work();
  count();
}

async function work() {
  for (let entry; (entry = waiting.shift()); ) {
    entry.row = { ...(await answer(entry.file)), path: entry.path };
    draw(entry);
    count();
    if (!current && entry.row.status !== "error") select(entry);
  }
  running--;
}

async function answer(file) {
  const model = await about.catch(() => ({ model: "" }));
  try {
    if (file.size > model.max_upload - 10000) throw new Error(`it is past the limit of ${model.max_upload / 1e6} MB`);
    return (await post("predict", { photos: file }))[0];
  } catch (error) {
    const blank = ["label", "confidence", "runner_up", "novelty", "x", "y", "width", "height"].map((key) => [key, null]);
    return { ...Object.fromEntries(blank), status: "error", message: error.message, model: model.model };
  }
}

function count() {
  const done = entries.filter((entry) => entry.row).length;
  $("bar").hidden = !entries.length;
  $("progress").textContent = done < entries.length ? `${done} of ${entries.length}…` : `${done} photo${done === 1 ? "" : "s"}`;
  $("download").disabled = done < entries.length;
  const votes = entries.map((entry) => entry.row?.vote).filter((vote) => vote != null);
  const likely = Math.min(votes.reduce((sum, vote) => sum + vote, 0) / votes.length, 0.99);
  $("likely").hidden = votes.length < FEWEST_VOTES;
  $("likely").textContent = `Judging by their margins, about ${percent(likely)} of these best guesses are right.`;
}

function draw(entry) {
  const { row } = entry;
  const usable = row && row.status !== "error";
  const blank = element("span", { className: "thumb" });
  const thumb = usable
    ? element("img", { className: "thumb", alt: "", loading: "lazy", src: URL.createObjectURL(entry.file), onerror: () => thumb.replaceWith(blank) })
    : blank;
  const text = element("span", {}, element("strong", {}, ...wrapping(usable ? row.label : row ? "Cannot be used" : "Waiting…")),
    element("small", { className: "name", title: entry.path }, entry.path));
  if (row?.message) text.append(element("small", {}, row.message[0].toUpperCase() + row.message.slice(1)));
  const end = element("span", { className: "end" });
  if (row) end.append(element("span", { className: `status ${row.status}` }, row.status));
  if (usable) end.append(element("small", {}, percent(row.confidence)));
  const node = element(usable ? "button" : "div", { className: "answer" }, thumb, text, end);
  if (usable) node.onclick = () => select(entry).then(() => $("detail").focus());
  entry.item.replaceChildren(node);
}

function select(entry) {
  current = entry;
  document.querySelector('[aria-current="true"]')?.removeAttribute("aria-current");
  entry.item.firstChild.setAttribute("aria-current", "true");
  entry.item.parentNode.scrollTop += Math.max(0, entry.item.getBoundingClientRect().bottom - $("answers").getBoundingClientRect().bottom);
  return show(entry.file);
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
  add([...target.files].map((file) => [file, file.name]));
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
  add(files);
};
$("download").onclick = async () => {
  try {
    await save(await send("csv", entries.map((entry) => entry.row)), "answers.csv");
  } catch (error) {
    complain(error);
  }
};
