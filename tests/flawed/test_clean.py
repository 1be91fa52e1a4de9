"""A sound inventory loses nothing by the corrections."""

import pytest

from slopewise.study.corrections import Corrections
from tests.flawed.cases import Hills, steep_and_shaded, steep_spurs


@pytest.mark.parametrize(("seed", "law"), [(0, steep_and_shaded), (1, steep_spurs)])
def test_a_clean_study_gives_as_good_a_map_as_with_no_correction(tmp_path, seed, law):
    hills = Hills(seed, law)
    study = hills.study(tmp_path, hills.points(*hills.draw()))
    uncorrected = hills.judge(study.changed(corrections=Corrections.of_release()))
    corrected = hills.judge(study)
    corrected.require_as_good_as(uncorrected)
    assert corrected.true_auc >= uncorrected.true_auc - 0.005 > 0.68
