"""How fast the default model explains, apart from the database: 200,000 rows shaped like Portalegre's.

python -m tests.benchmarks.quality_speed
"""

import os
import time

import numpy as np

from tests.benchmarks.quality_data import cells
from training.model import fit_model
from training.recipe import Recipe

ROWS = 200_000


def main():
    train, frame, _, _ = cells("portalegre", [0], None)["seed-0"]()
    model = fit_model(Recipe(), train)
    frame = frame.iloc[np.arange(ROWS) % len(frame)]
    sources = list(dict.fromkeys(feature.source for feature in model.features))
    for name, work in {
        "predict": lambda: model.predict(frame),
        "with contributions": lambda: model.explain(frame, ()),
        f"with the effects of {len(sources)} columns too": lambda: model.explain(frame, sources),
    }.items():
        started, cpu_started = time.perf_counter(), time.process_time()
        work()
        print(
            f"{name}: {time.perf_counter() - started:.1f} s, {time.process_time() - cpu_started:.1f} s of CPU"
        )
    print(f"load average {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
