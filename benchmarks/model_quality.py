"""Every network, and the MLP under every optimizer, against logistic regression with default settings.

Scores are held out, as on the Compare page, and are means over the seeds. Each finished run is added to the
results file, and is not run again. `--runs` takes other models, pairs or presets in place of the usual ones.
"""

import argparse
import json
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import REAL_DATA
from slopewise.device import choose_device
from slopewise.evaluation.validation import cross_validate
from slopewise.examples import write_example
from slopewise.models.registry import MODELS
from slopewise.study.folder import Study
from slopewise.study.settings.models import ModelEntry
from slopewise.workflow.prepare.model_inputs import with_context_factors
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.prepare.steps import prepare

STUDIES = ("vaud", "balakot", "valley")
DEEP = ("dbn", "drnn", "cnn", "dnn")
NETWORKS = (*(f"mlp:{optimizer}" for optimizer in MODELS["mlp"].optimizers), "bp", *DEEP, "adaann")
# How far below logistic regression a network may fall. Kappa moves about twice as far as the AUC.
AUC_MARGIN, KAPPA_MARGIN, LEAST_SPAN = 0.02, 0.04, 0.3


def open_study(name: str, folder: Path) -> Study:
    """Open the named study in `folder`, after writing or copying it there if need be."""
    if not (folder := folder / name).exists():
        if name == "valley":
            write_example(name, folder)
        else:
            shutil.copytree(REAL_DATA / name, folder, copy_function=shutil.copyfile)
            folder.chmod(0o755)
        if name == "vaud":
            (folder / "study.toml").write_text('table = "Landslides.csv"\nlabel = "LS"\n')
    return Study.open(folder)


def score(run: str, prepared: Prepared, device: str) -> dict[str, float]:
    """Cross-validate one run, and return its AUC, Kappa, seconds and `span`, the range of its middle 90% of scores."""
    model, _, optimizer = run.partition(":")
    written = {"model": model, "optimizer": optimizer or None}
    entry = ModelEntry.model_validate({"preset": model} if optimizer == "paper" else written)
    prepared, started = with_context_factors(prepared, entry.model), time.perf_counter()
    seed = prepared.study.settings.seed
    [result] = cross_validate(
        [prepared.recipe(entry)], prepared.samples, prepared.folds, seed=seed, device=choose_device(device)
    )
    span = np.ptp(np.nanquantile(result.held_out, [0.05, 0.95]))
    test = result.scores.test
    return {
        "auc": test["auc"],
        "kappa": test["kappa"],
        "span": float(span),
        "seconds": time.perf_counter() - started,
    }


def misses(means: pd.DataFrame) -> list[str]:
    """List the targets that a network misses, by run and study."""
    missed = []
    for (run, study), own in means.iterrows():
        base = means.loc["logistic", study]
        faults = {
            "AUC": own.auc < base.auc - AUC_MARGIN,
            "Kappa": own.kappa < base.kappa - KAPPA_MARGIN,
            "span": own.span < LEAST_SPAN,
            "no gain on the non-linear valley": study == "valley" and run in DEEP and own.auc <= base.auc,
        }
        missed += [
            f"{run} on {study}: {fault}" for fault, is_met in faults.items() if is_met and run in NETWORKS
        ]
    return missed


def main() -> None:
    """Score the runs that the results file lacks, print the means, and exit with status 1 if a target is missed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--results", type=Path, default=Path(tempfile.gettempdir(), "slopewise-quality.jsonl")
    )
    parser.add_argument("--runs", nargs="+", default=NETWORKS, help="model, model:optimizer or preset:paper")
    parser.add_argument("--studies", nargs="+", default=STUDIES, choices=STUDIES)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    runs, path = list(dict.fromkeys(["logistic", *arguments.runs])), arguments.results
    rows = [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []
    done = {(row["run"], row["study"], row["seed"]) for row in rows}
    with tempfile.TemporaryDirectory() as folder, path.open("a") as file:
        for seed in range(arguments.seeds):
            for study in arguments.studies:
                if left := [run for run in runs if (run, study, seed) not in done]:
                    prepared = prepare(open_study(study, Path(folder)).changed(seed=seed))
                for run in left:
                    rows.append(
                        {"run": run, "study": study, "seed": seed} | score(run, prepared, arguments.device)
                    )
                    print(json.dumps(rows[-1]), file=file, flush=True)

    table = pd.DataFrame(rows).query(
        "run in @runs and study in @arguments.studies and seed < @arguments.seeds"
    )
    means = table.drop(columns="seed").groupby(["run", "study"], sort=False).mean()
    wide = means.unstack().swaplevel(axis=1).reindex(index=runs)[list(arguments.studies)]
    print(wide.to_string(float_format="{:.3f}".format))
    print("\n".join(["MISSED:", *missed]) if (missed := misses(means)) else "Every target is met.")
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()
