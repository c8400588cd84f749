// The notice of files that are missing, and forgetting them.

import { $, counted } from "../api.js";
import { change, project } from "./project.js";

export function showMissing({ missing, firstMissing }) {
  $("missing").hidden = !missing;
  if (!missing) return;
  const name = firstMissing.split(/[/\\]/).slice(-2).join("/");
  const text = `${counted(missing, "photo")} ${missing === 1 ? "is missing:" : "are missing, such as"} ${name}. `
    + "Missing photos keep their labels and still count. Plug in their card or drive; if they have moved, give "
    + "“fieldmark label” their new folder; if they are gone for good, forget them.";
  const words = $("missing").firstChild;
  if (words.textContent !== text) Object.assign(words, { textContent: text, title: firstMissing });
}

$("forget").onclick = () => {
  const { missing } = project.status;
  const photos = counted(missing, "missing photo");
  if (!confirm(`Take ${photos} out of the pile and its counts? A photo that you add again gets its labels back.`)) return;
  change("forget-missing", { missing }, { said: `Forgot ${photos}`, redraw() {} });
};
