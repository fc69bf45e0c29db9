#!/usr/bin/env python3
"""Measure how well `report --by process` divides a real GPU between two PyTorch processes.

Both run the same kernel, well under the power limit, so each one's share of the kernels is its share of the work.
There are three pairs of loads, which take about four minutes.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from harness import BenchError, Tool, output_of, run_main, sleep_until

PAIRS = ((60, 20), (30, 15), (80, 5))  # bursts a second. On an H100, one takes about 1% of a second
RECORDING = "shared.db"
PIECE_S = 20
SETTLE_S = 6  # the driver's figure for a process is of the last 3 s
BURST_KERNELS = 25


def work(rate: float, tally: Path) -> None:
    """Run bursts at a steady rate, and note when each one ended."""
    import torch

    source = torch.ones(1 << 27, device="cuda")  # 512 MiB
    result = torch.empty_like(source)

    def burst() -> None:
        for _ in range(BURST_KERNELS):
            torch.mul(source, 2, out=result)
        torch.cuda.synchronize()

    burst()
    print("ready", flush=True)
    due = time.monotonic()
    parent = os.getppid()
    with tally.open("w", buffering=1) as notes:
        while os.getppid() == parent:
            burst()
            notes.write(f"{time.time()}\n")
            due += random.uniform(0.5, 1.5) / rate  # so as not to beat with the driver's sampling
            sleep_until(due)


def record(gpumeter: str, rates: Sequence[int], seconds: int, folder: Path) -> dict[str, list[float]]:
    """Make a recording of the loads. Returns the wall-clock times at which each pid's bursts ended."""
    tallies = [folder / f"bursts-{place}" for place in range(len(rates))]
    with ExitStack() as stack:
        commands = [[sys.executable, __file__, "--work", str(r), str(t)] for r, t in zip(rates, tallies)]
        workers = [stack.enter_context(Tool(command, piped=True)) for command in commands]
        for worker in workers:
            worker.wait_until_ready()
        logger = stack.enter_context(Tool([gpumeter, "log", "-o", str(folder / RECORDING)]))
        time.sleep(SETTLE_S + seconds)
        for tool in (logger, *workers):
            tool.require_running()
    return {str(w.process.pid): [float(at) for at in t.read_text().split()] for w, t in zip(workers, tallies)}


def shares(gpumeter: str, folder: Path, bursts: dict[str, list[float]], start: int, end: int) -> tuple[float, float]:
    """The first load's share of the energy as reported, and of the kernels that ran, between two whole seconds."""
    since, until = (time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(at)) for at in (start, end))
    options = ["--since", since, "--until", until, "--by", "process", "--json"]
    report = json.loads(output_of([gpumeter, "report", str(folder / RECORDING), *options]))
    energies = {owner["name"]: owner["energy_j"] for owner in report["accounts"]["owners"]}
    if set(energies) != set(bursts):
        raise BenchError(f"the loads are {list(bursts)}, but the report has {list(energies)}: is this a container?")
    if not report["energy_j"]:
        raise BenchError("the recording has no energy")
    counts = [sum(start <= at <= end for at in times) for times in bursts.values()]
    return energies[next(iter(bursts))] / report["energy_j"], counts[0] / sum(counts)


def measure(gpumeter: str, rates: Sequence[int], seconds: int) -> None:
    with tempfile.TemporaryDirectory(prefix="gpumeter-bench-") as name:
        bursts = record(gpumeter, rates, seconds, Path(name))
        end = int(min(times[-1] for times in bursts.values())) - 1
        start = end - seconds
        given, done = shares(gpumeter, Path(name), bursts, start, end)
        starts = range(start, end - PIECE_S + 1, PIECE_S)
        pieces = [shares(gpumeter, Path(name), bursts, at, at + PIECE_S) for at in starts]
    print(
        f"{rates[0]} and {rates[1]} bursts a second: the first ran {done:.1%} of the kernels and was given {given:.1%} "
        f"of the energy; error {(given - done) * 100:+.1f} points. Each {PIECE_S} s:",
        *(f"{(piece_given - piece_done) * 100:+.1f}" for piece_given, piece_done in pieces),
        flush=True,
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpumeter", default="build/gpumeter", help="the program (default: %(default)s)")
    parser.add_argument("--seconds", type=int, default=60, help="for each pair (default: %(default)s)")
    parser.add_argument("--work", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.work:
        work(float(options.work[0]), Path(options.work[1]))
        return 0
    for rates in PAIRS:
        measure(options.gpumeter, rates, options.seconds)
    return 0


if __name__ == "__main__":
    run_main(main)
