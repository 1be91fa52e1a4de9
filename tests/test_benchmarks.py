"""The benchmarks are too slow to run here, but what they name by strings must exist."""

import re
from pathlib import Path

import slopewise
from benchmarks.scale_probe import STEPS


def test_every_function_that_the_scale_benchmark_watches_for_exists():
    source = "".join(path.read_text("utf-8") for path in Path(slopewise.__file__).parent.rglob("*.py"))
    watched = {name for step, names in STEPS.items() if step != "imports" for name in names}
    assert watched - set(re.findall(r"^def (\w+)", source, re.MULTILINE)) == set()
