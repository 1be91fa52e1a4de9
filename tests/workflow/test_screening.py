import shutil

import pytest

from slopewise.errors import InputError
from slopewise.study.folder import Study
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.screening import screen_factors


@pytest.mark.parametrize("form", ["itself", "renamed", "zipped"])
def test_the_inventory_is_no_factor_under_any_name(valley, tmp_path, form):
    path = valley / "landslides.gpkg"
    if form == "renamed":
        path = shutil.copy(path, tmp_path / "faults.gpkg")
    if form == "zipped":
        path = shutil.make_archive(tmp_path / "faults", "zip", valley, path.name)
    study = Study.open(valley).changed(factors=[{"name": "faults", "path": str(path), "kind": "distance"}])
    with pytest.raises(InputError, match="landslides themselves"):
        prepare(study)


def test_an_exported_factor_never_takes_the_place_of_its_input(valley, tmp_path):
    (tmp_path / "factors").mkdir()
    path = shutil.copy(valley / "pga.tif", tmp_path / "factors")
    study = Study.open(valley).changed(
        terrain=["slope"], factors=[{"name": "pga", "path": path, "kind": "continuous"}]
    )
    with pytest.raises(InputError, match="would be overwritten"):
        screen_factors(study, tmp_path)
