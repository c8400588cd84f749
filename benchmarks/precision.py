"""What 8 bits cost the default method on birds200. Run parts.py first, for its model."""

from common import RESULTS, paired
from parts import labels
from sets import split

from fieldmark import Recognizer, load

train, test = split("birds200")
int8, float32 = (
    model.predict(test) == labels(test)
    for model in (load(RESULTS / "birds200.fieldmark"), Recognizer(settings={"precision": "float32"}).fit(train))
)
print(f"int8 {int8.mean():.2%}, float32 {float32.mean():.2%}: {paired(int8, float32)}")
