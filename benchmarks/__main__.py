"""Every benchmark in turn, each beside its peer and in a process of its own: python -m benchmarks [NAME ...]"""

import argparse
import subprocess
import sys
import time

import torch

BENCHMARKS = (
    *("bbo_mlp", "pso_dbn", "drnn", "terrain", "slope_units", "unit_scales", "mapping"),
    *["gpu"] * torch.cuda.is_available(),
    *("dashboard", "commands", "map_page", "what_if", "classroom", "kills", "scale"),
    *("ensemble", "model_quality", "model_table", "unit_accuracy"),
)


def main() -> None:
    """Run the named benchmarks, or all of them, and exit with an error if any fails."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(BENCHMARKS)}")
    names = parser.parse_args().names or BENCHMARKS
    if unknown := set(names).difference(BENCHMARKS):
        parser.error(f"there is no benchmark {', '.join(sorted(unknown))}")
    failed = []
    for name in names:
        print(f"\n## {name}", flush=True)
        started = time.perf_counter()
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False).returncode:
            failed.append(name)
        print(f"({time.perf_counter() - started:.0f} s)", flush=True)
    if failed:
        sys.exit(f"Did not finish: {', '.join(failed)}")


if __name__ == "__main__":
    main()
