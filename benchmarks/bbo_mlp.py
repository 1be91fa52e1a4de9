"""BBO-MLP at the paper's size against the fastest of mealpy's BBO variants, on simulated samples.

Both sides search the same network within the same bounds, with their own default settings, and one function
scores both results. The first run installs benchmarks/requirements.txt into benchmarks/.venv.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

import numpy as np
import torch

from benchmarks.simulated import simulated_samples
from slopewise.device import choose_device, describe_device
from slopewise.models.base import TrainingSet
from slopewise.models.fitted import FittedModel
from slopewise.models.networks.perceptron import Mlp
from slopewise.models.settings import MlpSettings
from slopewise.models.training.fit import fit_models
from slopewise.models.training.plan import TrainingPlan
from slopewise.optimizers.settings import BboSettings

HERE = Path(__file__).parent
POPULATION, GENERATIONS, SAMPLES, INPUTS, HIDDEN = 150, 1000, 750, 16, 8
NETWORK = MlpSettings(hidden=HIDDEN, ridge=0, validation_share=0, target_error=0)
VARIANTS = [(name, mode) for name in ("OriginalBBO", "DevBBO") for mode in ("single", "swarm", "thread")]
PILOT_GENERATIONS = 10
TARGET_RATIO = 20


def peer_python() -> Path:
    """Return the interpreter of the peer's environment, after creating or updating that."""
    python = HERE / ".venv" / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if not python.exists():
        venv.create(HERE / ".venv", with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "-qq", "-r", HERE / "requirements.txt"], check=True)
    return python


def run_mealpy(
    python: Path, samples: TrainingSet, variant: tuple[str, str], generations: int, seed: int
) -> tuple[float, FittedModel]:
    """Return the seconds of mealpy's search alone, and the network that it found."""
    # Settings that hold OpenBLAS to an older kernel would handicap the peer.
    environment = {k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "samples.npz")
        np.savez(path, x=samples.x, y=samples.y)
        task = {"samples": str(path), "variant": variant[0], "mode": variant[1], "seed": seed}
        sizes = {"population": POPULATION, "generations": generations, "hidden": HIDDEN}
        command = [str(python), str(HERE / "mealpy_peer.py"), json.dumps(task | sizes)]
        result = json.loads(subprocess.check_output(command, env=environment))
    return result["seconds"], Mlp(NETWORK, INPUTS, {"weights": np.array(result["weights"], np.float32)})


def run_slopewise(
    samples: TrainingSet, generations: int, seed: int, device: torch.device
) -> tuple[float, FittedModel]:
    """Return the seconds of Slopewise's whole training call, and its network."""
    # mealpy does not count the first population as a generation.
    search = BboSettings(population=POPULATION, iterations=generations + 1, patience=0, weight_limit=1)
    start = time.perf_counter()
    [[model]] = fit_models([TrainingPlan("mlp", NETWORK, "bbo", search)], [samples], seed=seed, device=device)
    return time.perf_counter() - start, model


def main() -> None:
    """Time both sides, and exit with status 1 if the target is missed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--generations", type=int, default=GENERATIONS)
    parser.add_argument("--seeds", type=int, default=5, help="runs of each side; the means are compared")
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    device, python, samples = (
        choose_device(arguments.device),
        peer_python(),
        simulated_samples(SAMPLES, INPUTS, 0),
    )

    pilot_s = {variant: run_mealpy(python, samples, variant, PILOT_GENERATIONS, 0)[0] for variant in VARIANTS}
    for (name, mode), seconds in pilot_s.items():
        print(f"mealpy {name}, mode {mode}: {1000 * seconds / PILOT_GENERATIONS:.0f} ms a generation")
    fastest = min(pilot_s, key=pilot_s.__getitem__)

    results = []
    for seed in range(arguments.seeds):
        peer = run_mealpy(python, samples, fastest, arguments.generations, seed)
        ours = run_slopewise(samples, arguments.generations, seed, device)
        results.append(
            [(t, np.mean((m.predict(samples.x, device) - samples.y) ** 2)) for t, m in (peer, ours)]
        )
    (peer_s, peer_mse), (our_s, our_mse) = np.mean(np.array(results), axis=0)
    print(f"\n{arguments.generations} generations of {POPULATION} habitats, mean of {arguments.seeds} seeds")
    print(f"mealpy {fastest[0]}, mode {fastest[1]}: {peer_s:.2f} s, MSE {peer_mse:.4f}")
    print(f"Slopewise on {describe_device(device)}: {our_s:.2f} s, MSE {our_mse:.4f}")
    met = peer_s / our_s >= TARGET_RATIO and our_mse <= peer_mse
    verdict = "met" if met else "MISSED"
    print(f"{peer_s / our_s:.1f}x faster; the target of {TARGET_RATIO}x at an MSE no worse is {verdict}")
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
