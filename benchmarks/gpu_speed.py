"""--device cuda beside the CPU, on a machine with both: agreement, accuracy and speed.

python benchmarks/gpu_speed.py [SET] [BACKBONE]
"""

import sys
import time

import numpy as np

from fieldmark import Recognizer
from fieldmark.run.runner import cores
from helpers.running import empty_cache
from helpers.sets import labels, split


def main(name="leaves", backbone="dinov2-small"):
    train, test = split(name)
    truth, guesses = labels(test), {}
    for trained in ("cpu", "cuda"):
        model = Recognizer(settings={"backbone": backbone}, device=trained).fit(train)
        for device in ("cpu", "cuda"):
            for jobs in sorted({2, cores()}) if trained == "cpu" else [cores()]:
                with empty_cache():
                    model.set_params(device=device, n_jobs=jobs).predict(train[:64])
                    start = time.perf_counter()
                    guesses[device] = model.predict(test)
                    speed = len(test) / (time.perf_counter() - start)
                accuracy = np.mean(guesses[device] == truth)
                print(f"Trained on {trained}, run on {device}, {jobs} threads: {accuracy:.1%}, {speed:.0f} a second")
        print(f"The two devices give the same label to {np.mean(guesses['cpu'] == guesses['cuda']):.1%}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
