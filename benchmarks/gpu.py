"""PSO-DBN and DRNN mapping on a GPU against two CPU cores, on simulated samples.

It needs only torch, NumPy, SciPy, scikit-learn and safetensors. From the repository's root:

    PYTHONPATH=core python -m benchmarks.gpu
"""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from benchmarks.simulated import rows_of, simulated_samples
from slopewise.device import choose_device, describe_device
from slopewise.models.fitted import FittedModel
from slopewise.models.papers import PAPER_SETTINGS
from slopewise.models.training.fit import fit_models
from slopewise.models.training.plan import TrainingPlan, make_plan

CPU, CPU_CORES, TARGET_RATIO, TOLERANCE = torch.device("cpu"), 2, 10, 1e-4
Result = TypeVar("Result")


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    """Return the seconds that `work` takes, and its result.

    Results come back to the host, so the device has finished when the clock stops.
    """
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def compare_training(
    title: str, plan: TrainingPlan, count: int, inputs: int, gpu: torch.device
) -> tuple[float, FittedModel]:
    """Train on the CPU and on the GPU, and return the GPU's speed-up and its model."""
    samples = simulated_samples(2 * count, inputs, 0)
    seen, unseen = rows_of(samples, slice(count)), rows_of(samples, slice(count, None))
    seconds = []
    for device in (CPU, gpu):
        taken, [[model]] = timed(partial(fit_models, [plan], [seen], seed=0, device=device))
        auc = roc_auc_score(unseen.y, model.predict(unseen.x, device))
        print(f"{title} on {describe_device(device)}: {taken:.1f} s, AUC {auc:.3f}", flush=True)
        seconds.append(taken)
    return seconds[0] / seconds[1], model


def compare_mapping(model: FittedModel, cells: int, inputs: int, gpu: torch.device) -> tuple[float, float]:
    """Return the GPU's speed-up in scoring cells, copies included, and the largest difference between the maps."""
    x = np.random.default_rng(0).standard_normal((inputs, cells), np.float32).T
    model.predict(x[:1000], gpu)
    (cpu_s, on_cpu), (gpu_s, on_gpu) = (timed(partial(model.predict, x, device)) for device in (CPU, gpu))
    print(
        f"DRNN mapping of {cells:,} cells: {cpu_s:.2f} s on the CPU, {gpu_s:.2f} s on {describe_device(gpu)}"
    )
    return cpu_s / gpu_s, float(np.abs(on_cpu - on_gpu).max())


def main() -> None:
    """Compare the two devices, and exit with status 1 if a target is missed."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--cells", type=int, default=9_550_000)
    parser.add_argument("--brief", action="store_true", help="a few passes only, to see that it all runs")
    arguments = parser.parse_args()
    gpu = choose_device(arguments.device)
    torch.set_num_threads(CPU_CORES)
    # Start the device before any timing.
    (torch.ones(8, 8, device=gpu) @ torch.ones(8, 8, device=gpu)).cpu()
    given = {"epochs": 3, "rbm_epochs": 1, "iterations": 2, "population": 4} if arguments.brief else {}

    search = make_plan("dbn", "pso", given=given, defaults=PAPER_SETTINGS["pso-dbn"])
    ratios = {"PSO-DBN": compare_training("PSO-DBN", search, 1336, 8, gpu)[0]}
    _, drnn = compare_training(
        "DRNN", make_plan("drnn", given=given, defaults=PAPER_SETTINGS["drnn"]), 826, 12, gpu
    )
    ratios["DRNN mapping"], difference = compare_mapping(drnn, arguments.cells, 12, gpu)
    for title, ratio in ratios.items():
        print(
            f"{title}: {ratio:.1f}x; the target of {TARGET_RATIO}x is {'met' if ratio >= TARGET_RATIO else 'MISSED'}"
        )
    print(f"The two maps differ by at most {difference:.1e}; {TOLERANCE:.0e} is allowed")
    sys.exit(0 if min(ratios.values()) >= TARGET_RATIO and difference <= TOLERANCE else 1)


if __name__ == "__main__":
    main()
