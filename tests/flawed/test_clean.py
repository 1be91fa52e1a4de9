"""A sound inventory loses nothing by the corrections."""

import pytest

from slopewise.study.settings.corrections import Corrections
from tests.flawed.cases import SimulatedTerrain, steep_and_shaded, steep_spurs


@pytest.mark.parametrize(("seed", "law"), [(0, steep_and_shaded), (1, steep_spurs)])
def test_a_clean_study_gives_as_good_a_map_as_with_no_correction(tmp_path, seed, law):
    hills = SimulatedTerrain(seed, law)
    study = hills.study(tmp_path, hills.points(*hills.sample_landslides()))
    uncorrected = hills.assess(study.changed(corrections=Corrections.legacy_defaults()))
    corrected = hills.assess(study)
    corrected.assert_as_good_as(uncorrected)
    assert corrected.true_auc >= uncorrected.true_auc - 0.005 > 0.68
