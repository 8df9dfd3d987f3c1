"""What the peers' sides of compare.py share."""

import json
import time
from collections.abc import Callable

BATCH = 128
RATE = 1e-4
# name: input height, width and channels, and classes
SHAPES = {
    "0b": (60, 80, 1, 4),
    "338b": (60, 80, 1, 4),
    "mobilenet-v2": (96, 96, 3, 4),
    "hbonext-v1.2a": (32, 32, 3, 10),
}
# name: the three convolutions' filters, the dense layer's, and dropout
SAGADIN = {"0b": (40, 20, 20, 48, 0.25), "338b": (4, 18, 6, 10, 0.05)}


def time_steps(step: Callable[[], object], seconds: float, parameters: int) -> None:
    """Prints what bench_train_steps prints. The first steps, which compile and allocate, are not timed."""
    for _ in range(3):
        step()
    started, used, pictures = time.perf_counter(), time.process_time(), 0
    while time.perf_counter() - started < seconds:
        step()
        pictures += BATCH
    times = {"seconds": time.perf_counter() - started, "cpu_seconds": time.process_time() - used}
    print(json.dumps({"pictures": pictures, "parameters": parameters, **times}))
