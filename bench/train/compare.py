#!/usr/bin/env python3
"""Training speed and peak memory of Tusker, PyTorch and Keras: the same networks, batch 128, Adam, float32.

Each runs in a process of its own, in turn, and its best round counts. On one thread, speed is by CPU time;
on more, by the clock.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import timing

HERE = Path(__file__).resolve().parent


class Result(NamedTuple):
    speed: float
    megabytes: float
    parameters: int


def measure(command: list[str], threads: int) -> Result:
    environment = {**os.environ, "OMP_NUM_THREADS": str(threads), "TF_CPP_MIN_LOG_LEVEL": "3"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    report = json.loads(output)
    speed = report["pictures"] / report["cpu_seconds" if threads == 1 else "seconds"]
    return Result(speed, usage.ru_maxrss / 1024, report["parameters"])


def commands(name: str, arguments: argparse.Namespace) -> dict[str, list[str]]:
    seconds, threads = str(arguments.seconds), str(arguments.threads)
    tusker = [f"{arguments.build}/bench_train_steps", seconds, str(timing.SHAPES[name][3]), "arch", name]
    tusker += ["width", "0.35" if name == "mobilenet-v2" else "1", "optimiser", "adam"]
    tusker += ["batch", str(timing.BATCH), "threads", threads]
    return {
        "Tusker": tusker,
        "one norm": [*tusker, "norm-batch", str(timing.BATCH // arguments.threads)],
        "PyTorch": [arguments.pytorch, "-B", f"{HERE}/peer_pytorch.py", name, seconds, threads],
        "Keras": [arguments.keras, "-B", f"{HERE}/peer_keras.py", name, seconds, threads],
    }


def compare(name: str, arguments: argparse.Namespace) -> float:
    sides = commands(name, arguments)
    rounds = [
        {side: measure(sides[side], arguments.threads) for side in sides} for _ in range(arguments.rounds)
    ]
    best = {side: max(results[side] for results in rounds) for side in sides}
    if len({result.parameters for result in best.values()}) != 1:
        sys.exit(f"the networks called {name} differ: {best}")
    speedup = best["Tusker"].speed / max(best["PyTorch"].speed, best["Keras"].speed)
    memory = best["Tusker"].megabytes / min(best["PyTorch"].megabytes, best["Keras"].megabytes)
    cells = " | ".join(f"{result.speed:,.0f} ({result.megabytes:,.0f})" for result in best.values())
    print(f"| {name} | {cells} | {speedup:.1f} | {memory:.2f} |", flush=True)
    return speedup


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", default="build", help="a build folder configured with -DTUSKER_BENCH=ON")
    parser.add_argument("--pytorch", default=sys.executable, help="a Python that has torch")
    parser.add_argument("--keras", default=sys.executable, help="a Python that has tensorflow")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--rounds", type=int, default=2)
    arguments = parser.parse_args()
    print(f"Pictures a second (peak MiB), threads: {arguments.threads}")
    print("| Network | Tusker | With the largest norm batch | PyTorch | Keras | Speed-up | Memory |")
    print("|---" * 7 + "|")
    speedups = [compare(name, arguments) for name in timing.SHAPES]
    print(f"Geometric mean of the speed-ups: {statistics.geometric_mean(speedups):.1f}")


if __name__ == "__main__":
    main()
