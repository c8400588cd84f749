"""Whether learned parts are body parts: NMI and keypoint regression on birds-uncropped, with no labels or boxes.

A keypoint belongs to the containing box with the nearest centre, or else to the background.
"""

import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from fieldmark import read_labelled
from fieldmark.locate.pyramid import Pyramid
from fieldmark.methods import configured
from fieldmark.run.features import describe, feature_shelf
from fieldmark.run.runner import Runner
from helpers.sets import DATA, split

FOLDER = DATA / "birds-uncropped"


def main():
    train, test = split(FOLDER.name)
    recipe, cache, n = configured("parts"), feature_shelf(), len(train)
    recipe.extractor.learn(train, Runner(), 0)
    seen = list(Runner().map(lambda photo: describe(recipe.describers, photo, cache), train + test, ""))

    numbers = {
        FOLDER / "images" / line.split()[1]: int(line.split()[0])
        for line in (FOLDER / "images.txt").read_text().splitlines()
    }
    table, boxes = np.loadtxt(FOLDER / "parts" / "part_locs.txt"), {p.path: p.box for p in read_labelled(FOLDER, None)}
    marks = np.stack([table[table[:, 0] == numbers[photo.path], 2:] for photo in train + test])
    points, visible = marks[..., :2], marks[..., 2] > 0
    bird, sizes = (
        np.array([boxes[photo.path] for photo in train + test])[:, None],
        np.array([frame.box[2:] for frame, _ in seen])[:, None],
    )

    for name, locator in (("learned parts", recipe.locator), ("4×4 grid", Pyramid(levels=(1, 4)))):
        regions = [locator.regions(description) for _, description in seen]
        centres = np.stack([r.boxes[1:].reshape(-1, 2, 2).mean(axis=1) for r in regions]) * sizes
        inside = np.stack([r.contain(p)[1:] for r, p in zip(regions, points / sizes, strict=True)])
        distance = np.where(inside, np.linalg.norm(centres[:, :, None] - points[:, None], axis=3), np.inf)
        pairs = np.nonzero(visible[n:])[1], np.where(inside.any(axis=1), distance.argmin(axis=1), -1)[n:][visible[n:]]

        X, targets = ((values - bird[..., :2]) / bird[..., 2:] for values in (centres, points))
        X[np.stack([r.weights[1:] == 0 for r in regions])] = np.nan
        X, errors = np.nan_to_num(X - np.nanmean(X[:n], axis=0)).reshape(len(X), -1), []
        for k, shown in enumerate(visible.T):
            fitted = LinearRegression().fit(X[:n][shown[:n]], targets[:n, k][shown[:n]])
            errors += list(np.linalg.norm(fitted.predict(X[n:]) - targets[n:, k], axis=1)[shown[n:]])
        scores = normalized_mutual_info_score(*pairs), adjusted_rand_score(*pairs), np.mean(errors)
        print("{}: NMI {:.1f}, ARI {:.1f}, keypoint error {:.1f}%".format(name, *np.multiply(scores, 100)))


if __name__ == "__main__":
    main()
