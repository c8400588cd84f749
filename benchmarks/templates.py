"""The paper's system against its controls on birds200, and a gallery of what each template catches.

All rows share descriptors and vocabularies. Each row's cost is chosen on folds of the training photos.
"""

import time

import numpy as np
from common import DATA, RESULTS, paired
from paper import SharedRows
from PIL import Image

from fieldmark import read_labelled
from fieldmark.classify.svm import linear_gram, solve_splits
from fieldmark.core.sampling import make_folds
from fieldmark.locate import template_model
from fieldmark.locate.windows import Windows, WindowTemplates
from fieldmark.methods import recipe_for
from fieldmark.photos.decode import decode
from fieldmark.views.canvas import cut_out

COSTS = (1, 10)
LOCATORS = {
    "templates": WindowTemplates(),
    "templates that never mirror": WindowTemplates(mirror=False),
    "fixed windows that mirror": WindowTemplates(alpha=0.0),
    "fixed windows": Windows(),
    "kdes-pyramid": recipe_for("kdes-pyramid").locator,
}
train, test = (read_labelled(DATA / "birds200", split) for split in ("train", "test"))
rows = SharedRows(LOCATORS)
cues = rows.learn(train)

learned = LOCATORS["templates"]
candidates = [learned.candidates(*cue)[0] for cue in cues]
start = time.perf_counter()
template_model.step(learned.templates_, learned.relations_, candidates, learned.rules)
print(f"One learning iteration on {len(cues)} photos: {time.perf_counter() - start:.2f} s")
print(
    f"A photo uses {learned.usage_.sum():.1f} of 34 templates while learning; "
    f"{learned.relations_.sum() / 34 / 33:.0%} of pairs are related"
)
del cues, candidates

photos = train + test
blocks = rows.encode(photos)
shown = np.linspace(0, len(train) - 1, 16).astype(int)
boxes = {i: learned.regions(rows.look(photos[i])).boxes for i in shown}
tiles = [[cut_out(decode(photos[i]).image, boxes[i][k]).resize((80, 80)) for i in shown] for k in range(34)]
Image.fromarray(np.vstack([np.hstack(row) for row in tiles])).save(RESULTS / "templates.png")

y, n = np.unique([photo.label for photo in photos], return_inverse=True)[1], len(train)
folds, right = make_folds(y[:n], np.arange(n), 5, np.random.default_rng(0)), {}
print("| Regions | Folds, % | Cost | Test, % | Lead of templates (95% interval) |\n|---|---|---|---|---|")
for name, block in blocks.items():
    gram, trials = linear_gram(block, slice(n))[0], {}
    for cost in COSTS:
        duals, verdicts = solve_splits(gram[:n], y[:n], cost, folds)
        held_out = np.mean(
            [np.mean(v.scores.argmax(1) == y[rows]) for v, (_, rows) in zip(verdicts, folds, strict=True)]
        )
        trials[cost] = held_out, (gram[n:] @ duals).argmax(axis=1) == y[n:]
    cost = max(trials, key=lambda c: trials[c][0])
    right[name] = trials[cost][1]
    lead = paired(right["templates"], right[name]) if name != "templates" else ""
    print(f"| {name} | {100 * trials[cost][0]:.1f} | {cost} | {100 * right[name].mean():.1f} | {lead} |", flush=True)
