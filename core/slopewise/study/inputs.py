"""The list of every file that a study reads, by which outputs are kept from overwriting an input."""

from contextlib import suppress
from pathlib import Path

from slopewise.errors import InputError
from slopewise.geodata.formats import dataset_files
from slopewise.study.folder import Study
from slopewise.study.scenarios import read_scenarios


def input_paths(study: Study) -> list[Path]:
    """List the files that the settings and the scenarios name, with their side files."""
    named = study.settings.collect_paths()
    with suppress(InputError):  # whatever needs the scenarios says what is wrong with them
        for scenario in read_scenarios(study):
            named += scenario.collect_paths()
    paths: list[Path] = []
    for name in dict.fromkeys(named):
        with suppress(InputError):  # one that is missing cannot be overwritten
            paths += dataset_files(study.folder / name).values()
    return paths
