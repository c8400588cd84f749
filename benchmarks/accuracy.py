"""The default method beside the probe and an earlier release, from the records of record_answers.py.

python benchmarks/accuracy.py EARLIER_RECORD RECORD
"""

import sys

import numpy as np
from sklearn.metrics import roc_auc_score

from helpers.probe import probe_is_right
from helpers.running import RESULTS
from helpers.scoring import paired
from helpers.sets import NAMES, at_fifteen


def is_right(record):
    return record["label"] == record["truth"]


def open_set(record):
    """The AUROC of novelty, and the shares of known and of withheld photos that are called ok."""
    new, ok = ~np.isin(record["truth"], record["classes"]), record["status"] == "ok"
    return roc_auc_score(new, record["novelty"]), ok[~new].mean(), ok[new].mean()


def main(earlier, now):
    cuts, opens = [], []
    for name in NAMES:
        records = [np.load(RESULTS / f"{record}-{name}.npz") for record in (earlier, now)]
        (before, ours), probe = map(is_right, records), probe_is_right(name, np.s_[:], np.s_[:])
        cuts.append([1 - (1 - ours.mean()) / (1 - other.mean()) for other in (before, probe)])
        ok = records[1]["status"] == "ok"
        print(
            f"{name}, {len(at_fifteen(name)[1])} photos: probe {probe.mean():.1%}, {earlier} {before.mean():.1%}, "
            f"{now} {ours.mean():.1%}, lead {paired(ours, before)}; fewer errors {cuts[-1][0]:.0%} and "
            f"{cuts[-1][1]:.0%}; {ok.mean():.0%} ok, of which {ours[ok].mean():.1%} right"
        )
        opens.append([open_set(np.load(RESULTS / f"{record}-{name}-open.npz")) for record in (earlier, now)])
        print(
            "    AUROC {:.3f}, {:.3f}; known ok {:.0%}, {:.0%}; withheld ok {:.0%}, {:.0%}".format(
                *np.ravel(opens[-1], "F")
            )
        )
    print(
        "On average {:.1%} fewer errors than the earlier release, and {:.1%} than the probe".format(*np.mean(cuts, 0))
    )
    (_, known, withheld), ratios = np.mean(opens, axis=0).T, np.divide(*np.swapaxes(opens, 0, 1)[::-1]).mean(axis=0)
    print(f"Mean shares ok: known {known.round(3)}, withheld {withheld.round(3)}; mean ratios {ratios[1:].round(2)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
