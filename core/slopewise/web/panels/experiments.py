"""The panels of the Experiments page, which the Units page also uses to compare six scales."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from slopewise.display.charts import experiments as figures
from slopewise.display.columns import COLUMNS
from slopewise.display.names import VALIDATION_NOTES, format_duration, humanize, run_name_title
from slopewise.errors import InputError
from slopewise.evaluation.metrics import METRICS
from slopewise.jobs import tasks
from slopewise.jobs.estimate import estimate_trial_seconds
from slopewise.jobs.job import Job
from slopewise.models.registry import MODELS
from slopewise.optimizers import SWARMS
from slopewise.study.folder import Study
from slopewise.text import pluralize
from slopewise.web import session
from slopewise.web.controls import find_control
from slopewise.web.markdown import escape_markdown
from slopewise.web.server import job_queue
from slopewise.web.widgets import charts
from slopewise.web.widgets.forms import show_bound_widget
from slopewise.web.widgets.notices import show_warnings
from slopewise.web.widgets.progress import show_job_status
from slopewise.web.widgets.tables import bullet_list, show_table
from slopewise.workflow.experiments.editing import set_request_field
from slopewise.workflow.experiments.registry import EXPERIMENTS
from slopewise.workflow.experiments.requests import ExperimentRequest, read_last_request
from slopewise.workflow.experiments.stored import read_sweeps, sweeps_to_show
from slopewise.workflow.experiments.trials import (
    TRIALS_FOLDER,
    PlannedTrial,
    Sweep,
    plan_trials,
    trial_values,
)
from slopewise.workflow.experiments.values import format_values, settings_to_vary

_BUDGETS = ("quick", "standard", "thorough")
_PAIRS = [
    f"{model}:{one}" if one else model for model, spec in MODELS.items() for one in ("", *spec.optimizers)
]
_COLUMNS = {
    "low": ("From", "%.3f", "The lower end of the 95% interval of the held-out score."),
    "high": ("To", "%.3f", "The upper end of the 95% interval of the held-out score."),
    "rank": ("Rank", "%d", None),
    "train_points": (
        "Training points",
        "%.3g",
        "The worst trial gets 1 point, the next 2, and so on up to the best.",
    ),
    "test_points": (
        "Held-out points",
        "%.3g",
        "The worst trial gets 1 point, the next 2, and so on up to the best.",
    ),
    **{
        f"{part}_{metric}": (f"{title} {humanize(metric)}", "%.3f", None)
        for part, title in (("train", "Training"), ("test", "Held-out"))
        for metric in (*METRICS, "capture")
    },
}


def select_experiment(study: Study) -> ExperimentRequest:
    """Draw the choice of an experiment and its options. Looking at another experiment saves nothing."""
    names = [name for name in EXPERIMENTS if name != "unit-scale" or study.settings.dem]
    last = read_last_request(study).name
    selector, budget = st.columns([3, 1])
    name = selector.selectbox(
        "Experiment",
        names,
        names.index(last) if last in names else 0,
        lambda one: EXPERIMENTS[one].title,
        key="experiment",
        bind="query-params",
    )
    request = read_last_request(study, name)
    save = partial(set_request_field, study, request)
    with budget:
        show_bound_widget(
            st.selectbox,
            "Budget",
            request.budget,
            partial(save, "budget"),
            f"experiment/{name}/budget",
            options=_BUDGETS,
            help="How long each trial may search and train.",
            format_func=humanize,
        )
    st.caption(request.experiment.summary)
    with st.expander("Models and values", expanded=name == "setting"):
        _show_options(study, request, save)
    return request


def _show_options(study: Study, request: ExperimentRequest, save: Callable[[str, Any], None]) -> None:
    """Draw the choice of models, of the setting to vary and of its values."""
    models, setting, values = st.columns([3, 2, 3])
    key, variable = f"experiment/{request.name}", settings_to_vary(study, request)
    with models:
        show_bound_widget(
            st.multiselect,
            "Models",
            list(request.used_models),
            partial(save, "models"),
            f"{key}/models",
            options=_PAIRS,
            format_func=_model_title,
        )
    if request.name == "setting":
        with setting:
            show_bound_widget(
                st.selectbox,
                "Setting",
                request.varied_setting if request.varied_setting in variable else None,
                partial(save, "setting"),
                f"{key}/setting",
                options=variable,
                format_func=variable.get,
                placeholder="Choose one" if variable else "None in common",
                disabled=not variable,
            )
    usual = ""
    if not request.values:
        with suppress(InputError):  # the page says why below
            usual = format_values(trial_values(_planned_trials(study, request)))
    with values:
        show_bound_widget(
            st.text_input,
            "Values",
            format_values(request.values),
            partial(save, "values"),
            f"{key}/values",
            placeholder=usual,
        )
    for model, taken in request.inherited_settings(study).items():
        settings = ", ".join(f"{_setting_label(name)}: {value}" for name, value in taken.items())
        st.caption(
            escape_markdown(f"{_model_title(model)} takes these settings from the Train page: {settings}.")
        )


def _setting_label(key: str) -> str:
    control = find_control(key, "models")
    return control.label if control else humanize(key)


def _model_title(model: str) -> str:
    return run_name_title(model.replace(":", "-"))


def show_experiment_runner(
    study: Study, request: ExperimentRequest, show: Callable[[Sweep], None], verb: str = "Run"
) -> None:
    """Draw the Run button or the request's progress, and the experiment's results, earlier ones included.

    While trials run, only their first chart is drawn, since it is drawn anew several times a second.
    """
    trials: list[PlannedTrial] = []
    with session.catch_input_errors():  # what has finished is shown all the same
        trials = _planned_trials(study, request)
    waiting, job = (
        [trial for trial in trials if not trial.path.exists()],
        session.latest_job(tasks.EXPERIMENT_TASK),
    )

    def so_far(_: Job) -> None:
        if (now := Sweep.from_trials(request, trials)).scored:
            charts.show_chart(figures.plot_sweep_overview(now, now.metric), f"{request.name} so far")

    if job and request.is_equivalent_to(ExperimentRequest.model_validate(job.arguments)):
        show_job_status(job, so_far if waiting else None)
        if waiting and job.active:
            return
    elif job and job.active:
        _show_other_experiment(job, request)
    if waiting:
        left = len(waiting)
        label = f"Resume: {left} of {len(trials)} trials to go"
        label = label if left < len(trials) else f"{verb} ({pluralize(left, 'trial')})"
        _show_run_button(label, study, request, waiting, is_busy=bool(job and job.active))
    sweep = Sweep.from_trials(request, trials)
    if choices := sweeps_to_show(sweep, _stored_sweeps(study, request.name)):
        sweep = _select_sweep(choices)
        show(sweep)
    elif waiting and not sweep.finished:
        st.info(_describe_plan(request, trials), icon=":material/insights:")
    remarks = [(trial, why) for trial, one in sweep.finished if (why := one.refusal or one.note)]
    if remarks:
        st.caption(
            bullet_list(f"{run_name_title(trial.model)}{trial.label_suffix}: {why}" for trial, why in remarks)
        )


def _show_run_button(
    label: str, study: Study, request: ExperimentRequest, waiting: Sequence[PlannedTrial], is_busy: bool
) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            label,
            type="primary",
            icon=":material/play_arrow:",
            on_click=_submit,
            args=(study, request),
            disabled=study.read_only or is_busy,
        )
        seconds = _estimate_seconds(tuple(trial.path for trial in waiting), study, waiting)
        st.caption(
            f"Allow roughly {format_duration(seconds)} on a CPU. You can leave the page, or stop and resume."
        )


@st.fragment(run_every=1)
def _show_other_experiment(job: Job, shown: ExperimentRequest) -> None:
    """Name the experiment that the study is busy with, until it ends."""
    if not job.active:
        st.rerun()
    running = ExperimentRequest.model_validate(job.arguments)
    other = " with other models, values or budget" if running.name == shown.name else ""
    with st.container(horizontal=True, vertical_alignment="center", border=True):
        st.markdown(
            f":material/hourglass_top: **{running.experiment.title}** is under way{other}. A study runs one "
            "experiment at a time."
        )
        st.button("Stop it", on_click=job.cancel, disabled=bool(job.cancelled_at))


def _select_sweep(choices: Sequence[Sweep]) -> Sweep:
    """Let the user choose between results, and say if the chosen ones are not those of the options above."""
    sweep = choices[0]
    if len(choices) > 1:
        # They are numbered, since two can have one title.
        titled = {f"{place}. {figures.sweep_title(one)}": one for place, one in enumerate(choices, 1)}
        sweep = titled[st.selectbox("Results", titled)]
    elif sweep.created:
        st.markdown(f"**{escape_markdown(figures.sweep_title(sweep))}**")
    if sweep.warning:
        show_warnings([f"{sweep.warning} Do not compare them with new ones."])
    elif sweep.created:
        st.caption("These results are up to date, but were made with other choices than those above.")
    return sweep


def _study_key(study: Study) -> tuple[object, ...]:
    """Return a cache key that changes with the study's data and with any of its settings."""
    return study.path, study.fingerprint_digest(), study.settings.model_dump_json()


def _planned_trials(study: Study, request: ExperimentRequest) -> list[PlannedTrial]:
    return _cached_plan(_study_key(study), request.model_dump_json(), study, request)


@st.cache_resource(max_entries=12, show_spinner=False)
def _cached_plan(
    key: object, request_json: str, _study: Study, _request: ExperimentRequest
) -> list[PlannedTrial]:
    return plan_trials(_study, _request, _study.experiments)


def _stored_sweeps(study: Study, name: str) -> list[Sweep]:
    """Return an experiment's sweeps: the dashboard's, and those that the command wrote beside the runs."""
    folders = study.experiments, study.results
    files = [file for folder in folders for file in (folder / f"{name}.csv", folder / TRIALS_FOLDER)]
    changed = [file.stat().st_mtime_ns for file in files if file.exists()]
    return _cached_stored(_study_key(study), name, changed, study, folders)


@st.cache_resource(max_entries=12, show_spinner=False)
def _cached_stored(
    key: object, name: str, changed: object, _study: Study, _folders: Sequence[Path]
) -> list[Sweep]:
    return read_sweeps(_study, name, *_folders)


@st.cache_resource(max_entries=12, show_spinner=False)
def _estimate_seconds(paths: object, _study: Study, _waiting: Sequence[PlannedTrial]) -> float:
    device, prepared = job_queue().device, session.get_prepared(_study)
    return sum(
        estimate_trial_seconds(trial.entry, prepared, device.cores if device else 1, _study)
        for trial in _waiting
    )


def _describe_plan(request: ExperimentRequest, trials: Sequence[PlannedTrial]) -> str:
    """Return Markdown that says what the trials will train, and which results they will give."""
    models = " and ".join(dict.fromkeys(run_name_title(trial.model) for trial in trials))
    if request.experiment.repeats:
        gives = "the scores of every trial, their mean and standard deviation, and the mean ROC curves"
    elif request.name == "unit-scale":
        gives = "the landslides that each scale captures, its ROC curve, and the trend"
    else:
        swarms = any(trial.entry.effective_optimizer in SWARMS for trial in trials)
        gives = (
            "a chart of each metric against the values tried, ROC curves, "
            f"{'convergence curves ' * swarms}and a ranking table"
        )
    return escape_markdown(
        f"The trials train {models}, and are scored on held-out samples. You will get {gives}."
    )


def _submit(study: Study, request: ExperimentRequest) -> None:
    session.submit_job(tasks.EXPERIMENT_TASK, study=study, **request.model_dump())


def show_sweep_results(sweep: Sweep) -> None:
    """Draw a sweep's scores, ROC curves, convergence and ranking, in tabs."""
    name = sweep.request.name
    tabs: dict[str, Callable[[], None]] = {
        "Scores": partial(_show_scores, sweep),
        "ROC": lambda: charts.show_chart_grid(figures.sweep_roc_charts(sweep), name),
    }
    if any(outcome.fitness for _, outcome in sweep.finished):
        tabs["Convergence"] = lambda: charts.show_chart_grid(figures.sweep_convergence_charts(sweep), name)
    if not sweep.request.experiment.repeats:
        tabs["Ranking"] = partial(_show_ranking, sweep)
    session.show_lazy_tabs(tabs)


def _select_metric(sweep: Sweep) -> str:
    return st.segmented_control(
        "Metric",
        list(dict.fromkeys([sweep.ranking_metric, *METRICS])),
        default=sweep.metric,
        format_func=humanize,
        required=True,
        label_visibility="collapsed",
    )


def _show_scores(sweep: Sweep) -> None:
    name, metric = sweep.request.name, _select_metric(sweep)
    if sweep.request.experiment.repeats:
        drawn = {f"{humanize(metric)} of each draw": figures.plot_sweep_overview(sweep, metric)}
        charts.show_chart_grid(drawn | {"Mean and deviation": figures.plot_sweep_means(sweep)}, name)
        show_table(sweep.summary_table(), f"{name}-spread", {"model": run_name_title})
    else:
        charts.show_chart(figures.plot_sweep_overview(sweep, metric), f"{name} {metric}")
    show_sweep_table(sweep)


def _show_ranking(sweep: Sweep) -> None:
    _show_trial_table(sweep, sweep.ranking(_select_metric(sweep)), f"{sweep.request.name}-ranking")
    st.caption(
        "As in the BBO and BSA paper, each trial gets points for its training score and for its held-out score. "
        "The training points reward a model that merely fits its own samples, so choose by the held-out score."
    )


def show_sweep_table(sweep: Sweep) -> None:
    """Draw the table of a sweep's trials, with a note on how they were scored."""
    _show_trial_table(sweep, sweep.table(), sweep.request.name)
    scheme: str = next((outcome.scheme for _, outcome in sweep.finished if outcome.scheme), "")
    if not (scheme or sweep.warning):  # release 0.1.0 did not store it
        scheme = session.get_prepared(session.current_study()).folds.scheme
    st.caption(
        f"{VALIDATION_NOTES.get(scheme, '')} Where intervals overlap, trials cannot be told apart. The best of "
        "many trials always looks a little better than it is, because it was chosen by these same scores."
    )


def _show_trial_table(sweep: Sweep, rows: pd.DataFrame, file_stem: str) -> None:
    name = sweep.request.varied_setting
    varied = {name: COLUMNS.get(name, (figures.varied_title(sweep), "%.10g", None))}
    show_table(rows, file_stem, {"model": run_name_title}, _COLUMNS | varied)
