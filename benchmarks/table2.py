"""The paper's Table 2: the sparsity λ of the templates' relations, on 20 species."""

from common import paired
from paper import BIRDS, birds, compare

from fieldmark.locate.windows import WindowTemplates

PUBLISHED = {0: 48.57, 0.001: 48.93, 0.005: 49.28, 0.01: 49.29, 0.05: 49.64, 0.1: 50.7, 0.5: 50.0, 1: 48.57}

locators = {sparsity: WindowTemplates(sparsity=sparsity, mirror_features=False) for sparsity in PUBLISHED}
found = compare(locators, *birds(20))
print(BIRDS, "\n\n| λ | Published | Ours | Lead over λ = 1 (95% interval) | Pairs related |\n|---|---|---|---|---|")
for sparsity, published in PUBLISHED.items():
    related = locators[sparsity].relations_.sum() / (34 * 33)
    print(
        f"| {sparsity} | {published} | {100 * found[sparsity].mean():.1f} | {paired(found[sparsity], found[1])} "
        f"| {related:.0%} |"
    )
