// The view that offers one group of photos after another.

import { $, counted, element, get, newest, wrapping } from "../api.js";
import { showGroup } from "./deciding.js";
import { pictureOf } from "./grid.js";
import { project, unit } from "./project.js";

const askNext = newest(() => get("next"));
let revision, empty;

export const labelling = {
  async show() {
    const next = await askNext();
    // Only a proposal can be corrected, so only groups that have one measure the progress.
    if (next && location.hash === "#label") draw({ ...next, suggested: !next.audit && next.proposal !== null });
  },
  /** Whether what is on the screen no longer holds. */
  stale: (status) => empty || status.revision > revision,
  onStatus({ recent, auditWaiting, describing }) {
    $("advice").hidden = recent.worthMore || auditWaiting > 0 || describing;
    $("advice").replaceChildren(`Only ${recent.corrected} of the last ${recent.labels} hard ${unit()}s needed correcting, so more labelling will change little. `,
      element("a", { href: "#results" }, "Audit the pile and see the results."));
  },
};

function draw(next) {
  const { photos, proposal, audit, examples } = next;
  [revision, empty] = [next.revision, !photos.length];
  const one = photos.length === 1;
  const waiting = project.status.fresh ? "Nothing is left to label" : project.status.describing ? "Looking at the photos…" : `Choosing ${unit()}s…`;
  $("question").replaceChildren(...(empty ? [waiting] : proposal ? [one ? "Is this " : "Are these ", ...wrapping(proposal), "?"] : [one ? "What is this?" : "What are these?"]));
  const how = one ? "" : proposal ? "Click any that are not." : "If they are not all one kind, click those of one kind first.";
  $("hint").textContent = empty ? "" : `${audit ? `Audit: these were drawn at random, so check each with care. ` : ""}${how}`;
  const known = examples.map((number) => element("img", { src: pictureOf(number), alt: `A checked ${unit()} of ${proposal}` }));
  $("examples").replaceChildren(...(proposal ? [element("span", { className: "light" }, "Checked:"), ...known] : []));
  showGroup({ ...next, anew: labelling.show, after: (left, refused) => rest(next, left, refused) });
}

/** The photos that a decision left stay on the screen, so that each gets its label. */
async function rest(next, photos, refused) {
  if (!photos.length) return labelling.show();
  const status = await get("status");
  const choices = [...new Set([...next.choices, ...status.classes.map(({ name }) => name)])].slice(0, 5);
  if (location.hash !== "#label") return;
  draw({ ...next, photos, revision: status.revision, proposal: refused ? null : next.proposal, choices });
  $("hint").prepend(`${counted(photos.length, unit())} left of this group. `);
}
