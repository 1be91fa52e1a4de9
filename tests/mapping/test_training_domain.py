from types import SimpleNamespace

import numpy as np
import pytest

from slopewise.geodata.factor import Factor
from slopewise.mapping.training_domain import TrainingDomain


def domain_of(landslides, stable, untrained=0):
    """Counts by class, with each row's class number as a second, continuous factor.

    The first `untrained` non-landslides are not drawn for training.
    """
    member = np.concatenate([np.repeat(range(len(counts)), counts) for counts in (landslides, stable)])
    label = np.arange(len(member)) < sum(landslides)
    samples = SimpleNamespace(
        factors=(Factor("use", "categorical", ("Common", "Rare", "Safe")), Factor("rain")),
        values=np.float32([member, member]).T,
        label=label,
        scorable=np.ones(len(member), bool),
        weight=np.ones(len(member)),
        area_m2=np.where(label, 1.0, 1e9 / sum(stable)),
    )
    return TrainingDomain.from_samples(
        samples, np.delete(np.arange(len(member)), sum(landslides) + np.arange(untrained))
    )


@pytest.mark.parametrize("ratio", [1, 5, 20])
def test_drawing_more_non_landslides_does_not_make_a_rare_class_known(ratio):
    _, rare, safe = domain_of([1000, 0, 0], np.array([780, 20, 200]) * ratio).class_support["use"]
    assert (rare.non_landslides, rare.support, rare.is_sufficient) == (
        20 * ratio,
        pytest.approx(20, abs=1),
        False,
    )
    assert safe.is_sufficient  # wide ground with no landslide is evidence too


def test_a_sampler_that_favours_a_rare_class_does_not_make_it_known():
    rare = domain_of([1000, 0, 0], [9800, 200, 0], untrained=9000).class_support["use"][1]
    assert (rare.non_landslides, rare.is_sufficient) == (200, False)


def test_only_a_change_that_goes_further_out_leaves_the_range():
    before, after = np.float32([[1, 1, 1, 5, 5, np.nan], [2, 2.1, -1, 4, 6, np.nan]])
    leaves = domain_of([9, 9, 9], [9, 9, 9]).leaves_range(1, before, after)
    assert leaves.tolist() == [False, True, True, False, True, False]
