import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slopewise.errors import InputError
from slopewise.study.folder import Study, safe_file_name

BASE = 'dem = "dem.tif"\ninventory = "slides.shp"\n'
FACTOR = BASE + '[[factors]]\nname = "a"\n'
FULL = """
format = 1
name = "Ünterberg <b>"
dem = { path = "dem.sdat", crs = "EPSG:23700" }
inventory = { path = "pts.csv", swap_xy = true, date = "year", where = { type = "slide" } }
cell_size = 30
terrain = ["slope", "twi"]
[[factors]]
name = "lithology"
path = "Geology.shp"
kind = "categorical"
column = "Formation"
encoding = "frequency"
[units]
kind = "slope_units"
threshold_m2 = 250000
[validation]
scheme = "temporal"
date = 2005-10-08
[screening.slope]
breaks = [15, 25]
[[models]]
model = "mlp"
optimizer = "bbo"
population = 60
name = "habitats"
"""


def opened(tmp_path, text):
    (tmp_path / "study.toml").write_text(text, "utf-8")
    return Study.open(tmp_path)


def test_a_study_is_saved_as_it_was_read(tmp_path):
    study = opened(tmp_path, FULL)
    study.save()
    assert Study.open(tmp_path).settings == study.settings
    assert study.settings.screening_of("lithology").encoding == "frequency"
    assert study.settings.inventory.where == {"type": ("slide",)}


def test_a_study_back_on_cells_keeps_its_slope_unit_scale(tmp_path):
    opened(tmp_path, BASE + '[units]\nkind = "cells"\nthreshold_m2 = 9000').save()
    assert Study.open(tmp_path).settings.units.threshold_m2 == 9000


def test_the_names_of_windows_devices_are_not_file_names():
    assert [safe_file_name(name)[:4] for name in ("aux", "Con.2", "concave")] == ["_aux", "_Con", "conc"]


def test_notepads_byte_order_mark_and_backslashes_are_read(tmp_path):
    study = opened(tmp_path, "\ufeffdem = 'data\\dem.tif'\r\n")
    assert study.source(study.settings.dem).path == tmp_path / "data" / "dem.tif"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BASE + "cellsize = 30", "Did you mean `cell_size`"),
        (BASE + "[validation]\nfold = 3", "Did you mean `folds`"),
        (BASE + "[validation]\nfolds = 1", "`folds` under [validation] cannot be 1. It must be at least 2."),
        (BASE + "cell_size = nan", "`cell_size` cannot be nan. It must be a finite number."),
        (BASE + 'terrain = ["steepness"]', "no terrain factor 'steepness'"),
        (BASE + 'crs = "EPSG:99"', "not a known CRS"),
        (BASE + "format = 2", "has format 2"),
        (BASE + '[[models]]\nmodel = "svm"', "no model 'svm'"),
        (BASE + '[[models]]\nmodel = "mlp"\nhiden = 3', "no setting 'hiden'"),
        (BASE + '[[models]]\nmodel = "mlp"\nhidden = 0', "`hidden` under [[models]] (entry 1) cannot be 0"),
        (BASE + '[[models]]\nmodel = "mlp"\n[[models]]\nmodel = "mlp"', "give one another name"),
        (BASE + '[[factors]]\nname = "rain"', "needs a file as its `path`"),
        (BASE + '[validation]\nscheme = "temporal"', "date column"),
        (BASE + 'table = "t.csv"\nlabel = "y"', "cannot be combined with `dem`"),
        (BASE + 'format = "2"', "`format` cannot be '2'"),
        pytest.param(
            BASE + '[[factors]]\nname = "a"\n' * 2001, "2,001 entries, and the limit is 2,000", id="many"
        ),
        (BASE + "[units]\nthreshold_m2 = 9000", 'add kind = "slope_units"'),
        (BASE + '[units]\nkind = "cells"\nseed = 3', "above the first one"),
        (BASE + 'label = "y"', "names a column of a sample table"),
        (BASE + 'terrain = "slope"', "Write ['slope']"),
        (BASE + '[factors]\nname = "a"', "Write [[factors]]"),
        ('dem = "data\\terrain.tif"', "single quotes"),
        (FACTOR + 'path = "a.shp"\nkind = "distance"\ncolumn = "type"', "no use of `column`"),
        (FACTOR + 'path = "a.tif"\nkind = "continuous"\nmethod = "kriging"', "no use of `method`"),
        (FACTOR + 'path = "a.tif"\nkind = "ndvi"\nnir = "a.tif"', "both red and near-infrared"),
        ('name = " "', "the name cannot be empty. Fill it in."),
        ("name = 3", "the name cannot be 3. It must be text."),
        ("seed = 1.5", "`seed` cannot be 1.5. It must be a whole number."),
        ("zones = 3", "`zones` cannot be 3. It must be a table of settings."),
        ('[zones]\nbreaks = ["a"]', "an item of `breaks` under [zones] cannot be 'a'. It must be a number."),
        ('[sampling]\nmethod = "near"', "It must be 'random', 'buffer', 'kmeans' or 'all'."),
        ('[validation]\ndate = "soon"', "It must be a date, such as 2005-10-08."),
        ('[inventory]\npath = "a.shp"\nwhere = { type = [[1]] }', "a value of `where` under [inventory]"),
        ("dem = dem.tif", "is not TOML"),
    ],
)
def test_a_fault_gets_one_message_that_names_it(tmp_path, text, message):
    with pytest.raises(InputError, match=r"^study\.toml") as refusal:
        opened(tmp_path, text)
    assert message in str(refusal.value) and "\n" not in str(refusal.value)


def test_a_named_model_takes_the_settings_of_its_entry(tmp_path):
    settings = opened(tmp_path, FULL).settings
    names = {
        text: [e.run_name for e in settings.entries_for([text])]
        for text in ("mlp:bbo", "habitats", "mlp:lm", "bbo-mlp")
    }
    assert names == {
        "mlp:bbo": ["habitats"],
        "habitats": ["habitats"],
        "mlp:lm": ["mlp-lm"],
        "bbo-mlp": ["bbo-mlp"],
    }


def test_the_fingerprint_follows_the_data_and_not_its_place_or_its_models(valley, tmp_path):
    digest, moved = (
        Study.open(valley).fingerprint_digest(),
        Study.open(shutil.copytree(valley, tmp_path / "elsewhere")),
    )
    assert (
        moved.changed(name="Other", models=[{"model": "bp"}])
        .with_screening(["slope"], classes=3)
        .fingerprint_digest()
        == digest
    )
    assert digest not in (
        moved.changed(seed=1).fingerprint_digest(),
        moved.with_screening(["slope"], use=False).fingerprint_digest(),
    )
    with (moved.folder / "rain_gauges.csv").open("a") as gauges:
        gauges.write("Another gauge,405000,3207000,1500\n")
    assert moved.fingerprint_digest() != digest


@given(st.text(min_size=1, max_size=100), st.text(min_size=1, max_size=100))
def test_any_name_becomes_one_file_name_of_its_own(first, second):
    name = safe_file_name(first)
    assert not set(name) & set('/\\:*?"<>|\0') and not name.startswith(".") and len(name.encode()) < 255
    assert (name == safe_file_name(second)) == (first == second)
