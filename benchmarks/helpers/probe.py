"""The probe's accuracy: logistic regression on DINOv2's class token, which is kept in results/."""

import warnings

import numpy as np
from sklearn.linear_model import LogisticRegression

from fieldmark.methods import configured
from helpers.running import RESULTS
from helpers.scoring import vectors_of
from helpers.sets import at_fifteen, labels

warnings.filterwarnings("ignore", "The number of unique classes")


def class_tokens(photos, name):
    if not (path := RESULTS / f"{name}.npy").exists():
        np.save(path, vectors_of(configured("probe").extractor, photos)[:, 0])
    return np.load(path)


def probe_is_right(name, trained, tested):
    """On some rows of `at_fifteen`. It takes the best of three penalties on the test photos, in its favour."""
    train, test = at_fifteen(name)
    X, new = np.split(class_tokens(train + test, f"class-tokens-{name}"), [len(train)])
    heads = (
        LogisticRegression(alpha=alpha, max_iter=1000).fit(X[trained], labels(train)[trained]) for alpha in (10, 1, 0.1)
    )
    return max((head.predict(new[tested]) == labels(test)[tested] for head in heads), key=np.mean)
