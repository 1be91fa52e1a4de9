"""mealpy's side of bbo_mlp.py. It runs in an environment of its own, so it imports nothing of Slopewise."""

import json
import sys
import time

import numpy as np
from mealpy import FloatVar
from mealpy.bio_based import BBO
from numpy.typing import NDArray


def main(
    samples: str, variant: str, mode: str, population: int, generations: int, hidden: int, seed: int
) -> None:
    """Print the seconds that the search took, and its best weights in Slopewise's order."""
    with np.load(samples) as arrays:
        x, y = arrays["x"], arrays["y"]
    # The quickest NumPy form found: float32, samples along rows, the bias as an input, no new arrays.
    inputs = np.ascontiguousarray(np.vstack([x.T, np.ones_like(y)]))
    neurons = np.empty((hidden, len(y)), np.float32)
    first = hidden * len(inputs)
    signs = 2 * y - 1

    def fitness(weights: NDArray[np.float64]) -> float:
        single = weights.astype(np.float32)
        np.tanh(np.dot(single[:first].reshape(hidden, -1), inputs, out=neurons), out=neurons)
        # sigmoid(z) - y is half of tanh(z / 2) - (2 y - 1).
        halves = single[first:] / 2
        error = np.dot(halves[:-1], neurons)
        error += halves[-1]
        np.tanh(error, out=error)
        error -= signs
        return float(np.dot(error, error)) / (4 * len(y))

    limit = np.ones(first + hidden + 1)
    problem = {"obj_func": fitness, "bounds": FloatVar(-limit, limit), "minmax": "min", "log_to": None}
    search = getattr(BBO, variant)(epoch=generations, pop_size=population)
    start = time.perf_counter()
    best = search.solve(problem, mode=mode, seed=seed).solution
    seconds = time.perf_counter() - start
    layer = best[:first].reshape(hidden, -1)
    weights = np.concatenate([layer[:, :-1].ravel(), layer[:, -1], best[first:]])
    print(json.dumps({"seconds": seconds, "weights": weights.tolist()}))


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
