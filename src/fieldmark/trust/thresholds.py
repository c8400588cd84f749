"""The least confidence and clearance that `ok` needs, chosen on held-out answers.

`ok` promises two things: 95% of such answers are right, and so are 80% of the least confident fifth of them.
Every array here has a value for each held-out answer.
"""

import math

import numpy as np
from scipy.special import betaincinv

from fieldmark.core.types import Array
from fieldmark.model.calibration import LEAST_CONFIDENCE

RIGHT_WHEN_OK = 0.95
RIGHT_WHEN_CLEAR = 0.96
"""The same, where it is judged by clearance: a point to spare for photos that get only one look."""
RIGHT_AT_LEAST, DOUBT = 0.94, 0.2
"""Few photos can look right by luck, so the share right must also reach this, but for this much doubt."""
RIGHT_IN_FIFTH = 0.85
"""Of the least confident fifth: 80%, with five points to spare, since a fifth is few photos."""
UNPROVEN = 0.9
"""The confidence that `ok` needs at least, where held-out answers cannot show that the promise holds."""
CONFIDENCES = (LEAST_CONFIDENCE, 0.85, UNPROVEN)
HIGH_CONFIDENCES = (0.95, 0.99)
"""For a model whose answers are often wrong even at `UNPROVEN`."""
THIN_MARGINS = 0.1
"""The share of the folds' margins that is too thin for `ok`. New photos are often harder than the folds were."""
THIN_SHARES = np.linspace(THIN_MARGINS, 0.9, 33)
"""Of the held-out photos, from which the share that is too unclear for `ok` is chosen."""


def right_in_least_confident_fifth(confidence: Array, right: Array) -> float:
    """NaN for no answers."""
    fifth = np.argsort(confidence, kind="stable")[: math.ceil(len(right) / 5)]
    return float(right[fifth].mean()) if len(fifth) else math.nan


def _keep_the_promise(confidence: Array, right: Array, share: float) -> bool:
    """Whether these answers could all be `ok`, by Clopper and Pearson's lower bound too."""
    hits, misses = np.count_nonzero(right), np.count_nonzero(~right)
    return bool(
        hits >= share * (hits + misses + 1)
        and betaincinv(hits, misses + 1, DOUBT) >= RIGHT_AT_LEAST
        and right_in_least_confident_fifth(confidence, right) >= RIGHT_IN_FIFTH
    )


def least_confidence(confidence: Array, right: Array) -> float:
    """The lowest that keeps the promise; or else a high one, against which no held-out answers speak."""
    for least in CONFIDENCES:
        kept = confidence >= least
        if _keep_the_promise(confidence[kept], right[kept], RIGHT_WHEN_OK):
            return least
    cautious = max(UNPROVEN, 1 - len(right) / 300)  # under 30 photos leave the temperature in doubt
    for least in (cautious, *(high for high in HIGH_CONFIDENCES if high > cautious)):
        kept = confidence >= least
        if not kept.any() or right_in_least_confident_fifth(confidence[kept], right[kept]) >= RIGHT_IN_FIFTH:
            return least
    return 1.0


def by_confidence(confidence: Array, clearance: Array, right: Array) -> tuple[float, float]:
    """The least confidence and clearance, where only the thinnest margins are left out for their clearance."""
    return least_confidence(confidence, right), float(np.quantile(clearance, THIN_MARGINS))


def by_clearance_first(confidence: Array, clearance: Array, right: Array) -> tuple[float, float]:
    """The same, with the lowest clearance that keeps the promise at the least confidence, if there is one."""
    for least in np.quantile(clearance, THIN_SHARES).tolist():
        kept = (confidence >= LEAST_CONFIDENCE) & (clearance >= least)
        if _keep_the_promise(confidence[kept], right[kept], RIGHT_WHEN_CLEAR):
            return LEAST_CONFIDENCE, least
    return by_confidence(confidence, clearance, right)
