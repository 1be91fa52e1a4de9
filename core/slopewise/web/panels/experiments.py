"""The Experiments page's parts, which the Units page also uses for its six scales."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from slopewise.display.charts import experiments as figures
from slopewise.display.columns import COLUMNS
from slopewise.display.text import SCORED_ON, duration, run_name_title, words
from slopewise.errors import InputError
from slopewise.evaluation.metrics import METRICS
from slopewise.jobs.estimate import trial_seconds
from slopewise.jobs.job import Job
from slopewise.models import MODELS
from slopewise.optimizers import SWARMS
from slopewise.study.folder import Study
from slopewise.web import charts, session
from slopewise.web.forms import bound
from slopewise.web.picks import with_picks
from slopewise.web.progress import follow
from slopewise.web.server import job_queue
from slopewise.web.tables import bullets, show_table
from slopewise.web.text import plain
from slopewise.workflow.experiments import EXPERIMENTS
from slopewise.workflow.experiments.requests import keep_request, last_request, parse_values, settings_to_vary
from slopewise.workflow.experiments.trials import Request, Sweep, Trial, plan_trials

_RUN = "slopewise.workflow.experiments.sweep:run_experiment"
_BUDGETS = ("quick", "standard", "thorough")
_PAIRS = [
    f"{model}:{one}" if one else model for model, spec in MODELS.items() for one in ("", *spec.optimizers)
]
_COLUMNS = {
    "low": ("From", "%.3f", "The 95% interval of the held-out score."),
    "high": ("To", "%.3f", "The 95% interval of the held-out score."),
    "rank": ("Rank", "%d", None),
    "train_points": ("Training points", "%.3g", "Of n trials, the best gets n and the worst 1."),
    "test_points": ("Held-out points", "%.3g", "Of n trials, the best gets n and the worst 1."),
    **{
        f"{part}_{metric}": (f"{title} {words(metric)}", "%.3f", None)
        for part, title in (("train", "Training"), ("test", "Held-out"))
        for metric in (*METRICS, "capture")
    },
}


def choose(study: Study) -> Request:
    names = [name for name in EXPERIMENTS if name != "unit-scale" or study.settings.dem]
    request = last_request(study)
    save = partial(_change, study, request)
    picker, budget = st.columns([3, 1])
    with picker:
        title = {name: one.title for name, one in EXPERIMENTS.items()}.__getitem__
        if study.read_only:  # looking at another experiment saves nothing
            request = last_request(study, st.selectbox("Experiment", names, names.index(request.name), title))
        else:
            bound(
                st.selectbox,
                "Experiment",
                request.name,
                partial(_pick, study),
                "experiment",
                options=names,
                format_func=title,
            )
    with budget:
        bound(
            st.selectbox,
            "Budget",
            request.budget,
            partial(save, "budget"),
            "experiment/budget",
            options=_BUDGETS,
            help="How long each trial may search and train.",
            format_func=words,
        )
    st.caption(request.experiment.summary)
    with st.expander("Models and values", expanded=request.name == "setting"):
        _details(study, request, save)
    return request


def _pick(study: Study, name: str) -> None:
    with study.locked():
        keep_request(study, last_request(study, name))


def _change(study: Study, shown: Request, field: str, value: Any) -> None:
    with study.locked():
        request = last_request(study, shown.name)
        if field == "values" and request.varied != shown.varied:
            raise InputError(f"Not saved: the experiment now varies {words(request.varied)}.")
        if field == "models":
            now, before = (one.models or one.experiment.models for one in (request, shown))
            value = tuple(with_picks(now, before, value))
        keep_request(study, _changed(study.reread(), request, field, value))


def _changed(study: Study, request: Request, field: str, value: Any) -> Request:
    changed = request.model_copy(update={field: value})
    if request.name == "setting" and field != "values":
        offered = settings_to_vary(study, changed)
        setting = changed.varied if changed.varied in offered else next(iter(offered))
        if setting != request.varied:
            changed = changed.model_copy(update={"setting": setting, "values": offered[setting][1]})
    plan_trials(study, changed, study.experiments)  # refuses a model that lacks the setting, or a bad value
    return changed


def _details(study: Study, request: Request, save: Callable[[str, Any], None]) -> None:
    experiment = request.experiment
    models, setting, values = st.columns([3, 2, 3])
    with models:
        chosen = list(request.models or experiment.models)
        bound(
            st.multiselect,
            "Models",
            chosen,
            lambda new: save("models", tuple(new)),
            "experiment/models",
            options=_PAIRS,
            format_func=lambda pair: run_name_title(pair.replace(":", "-")),
        )
    if request.name == "setting":
        with setting:
            offered = settings_to_vary(study, request)
            bound(
                st.selectbox,
                "Setting",
                request.varied,
                partial(save, "setting"),
                "experiment/setting",
                options=offered,
                format_func=lambda name: offered[name][0],
            )
    with values:
        own = "Chosen for the DEM" if callable(experiment.values) else "; ".join(map(str, experiment.values))
        typed = "; ".join(map(str, request.values))
        bound(
            st.text_input,
            "Values",
            typed,
            lambda text: save("values", parse_values(text)),
            "experiment/values",
            placeholder=own,
        )


def run_and_show(study: Study, request: Request, show: Callable[[Sweep], None], verb: str = "Run") -> None:
    """While trials run, only their first chart is drawn, since it is drawn anew several times a second."""
    trials = _trials(
        study.path, study.basis(), study.settings.model_dump_json(), request.model_dump_json(), study, request
    )
    sweep, job = Sweep.of(request, trials), session.job(_RUN)

    def so_far(_: Job) -> None:
        if (now := Sweep.of(request, trials)).scored:
            charts.show(figures.overview(now, now.metric), f"{request.name} so far")

    waiting = [trial for trial in trials if not trial.path.exists()]
    follow(job, so_far if waiting else None)
    if waiting and job and job.active:
        return
    if waiting:
        left = len(waiting)
        label = (
            f"Resume: {left} of {len(trials)} trials to go" if sweep.finished else f"{verb} ({left} trials)"
        )
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button(
                label,
                type="primary",
                icon=":material/play_arrow:",
                on_click=_submit,
                args=(study, request),
                disabled=study.read_only,
            )
            seconds = _seconds(tuple(trial.path for trial in waiting), study, waiting)
            st.caption(
                f"Allow roughly {duration(seconds)} on a CPU. You can leave the page, or stop and resume."
            )
    if sweep.scored:
        show(sweep)
    elif not sweep.finished:
        st.info(_promise(request, trials), icon=":material/insights:")
    remarks = [(trial, why) for trial, one in sweep.finished if (why := one.refusal or one.note)]
    if remarks:
        st.caption(
            bullets(f"{run_name_title(trial.model)} at {trial.value}: {why}" for trial, why in remarks)
        )


@st.cache_resource(max_entries=12, show_spinner=False)
def _trials(
    path: object, basis: str, settings: str, asked: str, _study: Study, _request: Request
) -> list[Trial]:
    return plan_trials(_study, _request, _study.experiments)


@st.cache_resource(max_entries=12, show_spinner=False)
def _seconds(paths: object, _study: Study, _waiting: Sequence[Trial]) -> float:
    device, prepared = job_queue().device, session.prepared(_study)
    return sum(
        trial_seconds(trial.entry, prepared, device.cores if device else 1, _study) for trial in _waiting
    )


def _promise(request: Request, trials: Sequence[Trial]) -> str:
    models = " and ".join(dict.fromkeys(run_name_title(trial.model) for trial in trials))
    if request.experiment.repeats:
        gives = "every draw's scores, their mean and deviation, and the mean ROC curves"
    elif request.name == "unit-scale":
        gives = "the landslides that each scale captures, its ROC curve, and the trend"
    else:
        swarms = any(trial.entry.used_optimizer in SWARMS for trial in trials)
        gives = (
            f"each metric against the value, ROC curves, {'convergence curves ' * swarms}and a ranking table"
        )
    return plain(f"The trials train {models}, and are scored on this study's folds. You will get {gives}.")


def _submit(study: Study, request: Request) -> None:
    session.submit(_RUN, study=study, **request.model_dump())


def results(sweep: Sweep) -> None:
    name = sweep.request.name
    tabs: dict[str, Callable[[], None]] = {
        "Scores": partial(_scores, sweep),
        "ROC": lambda: charts.side_by_side(figures.rocs(sweep), name),
    }
    if any(outcome.fitness for _, outcome in sweep.finished):
        tabs["Convergence"] = lambda: charts.side_by_side(figures.convergence(sweep), name)
    if not sweep.request.experiment.repeats:
        tabs["Ranking"] = partial(_ranking, sweep)
    session.lazy_tabs(tabs)


def _pick_metric(sweep: Sweep) -> str:
    return st.segmented_control(
        "Metric",
        list(dict.fromkeys([sweep.measure, *METRICS])),
        default=sweep.metric,
        format_func=words,
        required=True,
        label_visibility="collapsed",
    )


def _scores(sweep: Sweep) -> None:
    name, metric = sweep.request.name, _pick_metric(sweep)
    if sweep.request.experiment.repeats:
        drawn = {f"{words(metric)} of each draw": figures.overview(sweep, metric)}
        charts.side_by_side(drawn | {"Mean and deviation": figures.means(sweep)}, name)
        show_table(sweep.spread(), f"{name}-spread", {"model": run_name_title})
    else:
        charts.show(figures.overview(sweep, metric), f"{name} {metric}")
    table(sweep)


def _ranking(sweep: Sweep) -> None:
    _show(sweep, sweep.ranking(_pick_metric(sweep)), f"{sweep.request.name}-ranking")
    st.caption(
        "As in the BBO and BSA paper, each model's trials get points for training and for held-out scores. Half "
        "of the points reward overfitting, so choose by the held-out score."
    )


def table(sweep: Sweep) -> None:
    _show(sweep, sweep.table(), sweep.request.name)
    scheme = session.prepared(session.open_study()).folds.scheme
    st.caption(
        f"{SCORED_ON[scheme]} Where intervals overlap, trials cannot be told apart. The best of many always "
        "looks a little better than it is, since it was picked by the very scores shown."
    )


def _show(sweep: Sweep, rows: pd.DataFrame, file_stem: str) -> None:
    name = sweep.request.varied
    varied = {name: COLUMNS.get(name, (figures.varied_title(sweep), "%.10g", None))}
    show_table(rows, file_stem, {"model": run_name_title}, _COLUMNS | varied)
