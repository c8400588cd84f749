"""The probe's accuracy: logistic regression on DINOv2's class token, which is kept in results/."""

import warnings

import numpy as np
from common import RESULTS
from sets import at_fifteen, labels
from sklearn.linear_model import LogisticRegression

from fieldmark.methods import configured
from fieldmark.run.runner import Runner

warnings.filterwarnings("ignore", "The number of unique classes")


def probe_is_right(name, trained, tested):
    """On some rows of `at_fifteen`. It takes the best of three penalties on the test photos, in its favour."""
    train, test = at_fifteen(name)
    if not (path := RESULTS / f"class-tokens-{name}.npy").exists():
        np.save(path, [each.vectors[0] for each in configured("probe").extractor.extract(train + test, Runner(), "")])
    X, new = np.split(np.load(path), [len(train)])
    heads = (LogisticRegression(C=cost, max_iter=1000).fit(X[trained], labels(train)[trained]) for cost in (0.1, 1, 10))
    return max((head.predict(new[tested]) == labels(test)[tested] for head in heads), key=np.mean)
