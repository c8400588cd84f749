"""The paper's Table 1: template sizes and counts on 20 species, and their combinations on all 200."""

from common import paired
from paper import BIRDS, birds, compare

from fieldmark.locate.windows import WindowTemplates

COUNTS = (1, 4, 9, 16, 25, 36)
SINGLE = {
    1: (46.1, 46.1, 46.1, 46.1, 46.1, 46.1),
    2: (39.6, 46.8, 50.7, 50.7, 48.9, 47.5),
    3: (33.2, 42.9, 41.8, 43.9, 44.3, 44.3),
    4: (32.1, 37.5, 40.4, 40.0, 40.4, 40.0),
}
COMBINED = {((2,), (9,)): 27.1, ((1, 2), (1, 9)): 27.4, ((2, 3), (9, 25)): 28.2, ((1, 2, 3, 4), (1, 9, 25, 25)): 28.2}

print(BIRDS, "Accuracy in %, with the published figure in brackets.\n")
cells = [(size, count) for size in SINGLE for count in (COUNTS if size > 1 else (1,))]
found = compare(
    {cell: WindowTemplates(sizes=cell[:1], counts=cell[1:], mirror_features=False) for cell in cells}, *birds(20)
)
print("| Size | " + " | ".join(map(str, COUNTS)) + " |\n" + "|---" * 7 + "|")
for size, published in SINGLE.items():
    ours = [100 * found[size, count if size > 1 else 1].mean() for count in COUNTS]
    print(
        f"| 1/{size} | " + " | ".join(f"{a:.1f} ({b})" for a, b in zip(ours, published, strict=True)) + " |", flush=True
    )

found = compare(
    {row: WindowTemplates(sizes=row[0], counts=row[1], mirror_features=False) for row in COMBINED}, *birds()
)
print("\n| Templates | Published | Ours | Lead over the first row (95% interval) |\n|---|---|---|---|")
for row, published in COMBINED.items():
    name = " + ".join(f"{count} of 1/{size}" for size, count in zip(*row, strict=True))
    print(f"| {name} | {published} | {100 * found[row].mean():.1f} | {paired(found[row], found[(2,), (9,)])} |")
