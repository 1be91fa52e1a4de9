"""What presets and protocols do where their non-landslides cannot be had, and what one refusal costs the rest."""

import sys

import numpy as np
import pandas as pd
import pytest

import slopewise
from slopewise.cli import main
from slopewise.display.names import run_notes
from slopewise.errors import ModelTrainingError
from slopewise.study.folder import Study
from slopewise.study.runs.interruptions import find_interrupted_runs
from slopewise.study.runs.protocol_scores import load_protocol_scores
from slopewise.study.settings.models import ModelEntry
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.runs.management import read_run_entry
from slopewise.workflow.training.split_comparison import compare_splits, read_split_scores
from tests.simulated import copy_study_to, simulated_samples

BRIEF_PSO_DBN = ModelEntry(preset="pso-dbn", population=4, iterations=1, rbm_epochs=2, epochs=3)
BUFFERED = {"model": "logistic", "name": "far", "sampling": {"method": "buffer"}}


@pytest.fixture
def unplaced(tmp_path):
    """A table of samples with no coordinates."""
    samples = simulated_samples(300)
    table = pd.DataFrame(
        {"slope": samples.values[:, 0], "noise": samples.values[:, 1], "slid": samples.label}
    )
    table.to_csv(tmp_path / "samples.csv", index=False)
    (tmp_path / "study.toml").write_text('table = "samples.csv"\nlabel = "slid"\n')
    return Study.open(tmp_path)


def test_the_pso_dbn_preset_draws_at_random_where_there_are_no_coordinates_and_says_so(unplaced):
    run, other = slopewise.run_study(unplaced, models=[BRIEF_PSO_DBN, "logistic"])
    [note] = [note for note in run_notes([run, other]) if "buffer" in note]
    assert note.startswith("PSO-DBN: ") and "at random" in note
    [again] = slopewise.run_study(unplaced, models=[read_run_entry(unplaced, run)])
    assert again.scores.test == run.scores.test


def test_a_refused_model_does_not_cost_the_next_its_run(unplaced):
    with pytest.raises(
        ModelTrainingError, match="Could not train far: A buffer needs coordinates"
    ) as refusal:
        slopewise.run_study(unplaced.changed(models=[BUFFERED, {"model": "logistic"}]))
    assert (
        refusal.value.finished == [run.name for run in slopewise.read_runs(unplaced.results)] == ["logistic"]
    )
    assert not find_interrupted_runs(unplaced)


def test_the_command_prints_the_finished_runs_and_then_exits_with_the_refusal(unplaced, monkeypatch, capsys):
    unplaced.changed(models=[BUFFERED, {"model": "logistic"}]).save()
    monkeypatch.setattr(
        sys, "argv", ["slopewise", "run", str(unplaced.folder), "--out", str(unplaced.results)]
    )
    with pytest.raises(SystemExit, match="2"):
        main()
    printed, errors = capsys.readouterr()
    assert "logistic has a held-out AUC" in printed and "Error: Could not train far" in errors


def test_a_model_that_cannot_be_scored_both_ways_does_not_stop_the_next(valley, tmp_path):
    study = copy_study_to(valley, tmp_path)
    slopewise.run_study(study, models=["logistic"])
    study = study.changed(sampling={"method": "buffer", "buffer_m": 9000})
    with pytest.raises(ModelTrainingError, match="Could not train forest"):
        compare_splits(study, ["forest", "logistic"])
    assert list(read_split_scores(study, ["forest", "logistic"])) == ["logistic"]


def test_a_protocol_whose_buffer_leaves_too_few_units_keeps_its_split_and_gives_the_true_counts(
    valley, tmp_path
):
    study = copy_study_to(valley, tmp_path, units={"kind": "slope_units", "threshold_m2": 300_000}, area=None)
    [run] = slopewise.run_study(study, models=["logistic"])
    scores = slopewise.score_by_protocol(study, "logistic", "pso-dbn")
    stable = np.count_nonzero(~prepare(study).samples.label)
    assert [score.scored_with for score in scores] == ["This study's validation", "The paper's split"]
    assert f"of the study's {stable} non-landslides" in scores[-1].note
    assert load_protocol_scores(run.folder(study.results), "pso-dbn") == scores
