"""Accuracy by the sparsity λ of the templates' relations, on 20 species, as in Yang et al.'s Table 2."""

import numpy as np

from fieldmark.locate.windows import WindowTemplates
from helpers.scoring import paired
from helpers.sets import of_classes, split
from helpers.template_rows import SharedRows

SPARSITIES = (0, 0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1)

if __name__ == "__main__":
    locators = {sparsity: WindowTemplates(sparsity=sparsity, mirror_features=False) for sparsity in SPARSITIES}
    train, test = (of_classes(photos, np.s_[:20]) for photos in split("birds200"))
    found = SharedRows(locators).learn(train).compare(train, test)
    for sparsity, own in found.items():
        related = locators[sparsity].relations_.mean()
        print(f"λ = {sparsity}: {own.mean():.1%}; lead over 1 {paired(own, found[1])}; {related:.0%} of pairs related")
