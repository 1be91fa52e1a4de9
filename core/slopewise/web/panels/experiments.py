"""The Experiments page's parts, which the Units page also uses for its six scales."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from slopewise.display.charts.experiments import charts_of
from slopewise.display.text import run_name_title, words
from slopewise.errors import InputError
from slopewise.jobs.queue import Job
from slopewise.models import MODELS
from slopewise.study.folder import Study
from slopewise.web import session
from slopewise.web.forms import bound
from slopewise.web.panels.compare import side_by_side
from slopewise.web.picks import with_picks
from slopewise.web.progress import follow
from slopewise.web.tables import bullets, show_table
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
    "rank": ("Rank", "%d", "By the held-out score alone."),
}


def choose(study: Study) -> Request:
    names = [name for name in EXPERIMENTS if name != "unit-scale" or study.settings.dem]
    request = last_request(study)
    save = partial(_change, study, request)
    picker, budget = st.columns([3, 1])
    with picker:
        title = {name: one.title for name, one in EXPERIMENTS.items()}.get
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
    trials = _trials(
        study.path, study.basis(), study.settings.model_dump_json(), request.model_dump_json(), study, request
    )
    sweep, job = Sweep.of(request, trials), session.job(_RUN)
    busy, left = bool(job and job.active), sweep.planned - len(sweep.finished)
    if left and not busy:
        label = (
            f"Resume: {left} of {sweep.planned} trials to go" if sweep.finished else f"{verb} ({left} trials)"
        )
        st.button(
            label,
            type="primary",
            icon=":material/play_arrow:",
            on_click=_submit,
            args=(study, request),
            disabled=study.read_only,
        )

    def draw(job: Job | None = None) -> None:
        now = Sweep.of(request, trials) if job else sweep
        if len(now.finished) > len(now.refusals):
            show(now)
        if now.refusals:
            st.caption(bullets(now.refusals))

    follow(job, draw)
    if not busy:
        draw()


@st.cache_resource(max_entries=12, show_spinner=False)
def _trials(
    path: object, basis: str, settings: str, asked: str, _study: Study, _request: Request
) -> list[Trial]:
    return plan_trials(_study, _request, _study.experiments)


def _submit(study: Study, request: Request) -> None:
    session.submit(_RUN, study=study, **request.model_dump())


def results(sweep: Sweep) -> None:
    side_by_side(charts_of(sweep))
    if sweep.request.experiment.reference:
        show_table(sweep.spread(), f"{sweep.request.name}-spread", {"model": run_name_title})
    table(sweep)


def table(sweep: Sweep) -> None:
    varied = {sweep.request.varied: (words(sweep.request.varied), "%.10g", None)}
    show_table(sweep.table(), sweep.request.name, {"model": run_name_title}, _COLUMNS | varied)
    st.caption(
        "Where intervals overlap, trials cannot be told apart. The best of many always looks a little better than "
        "it is, since it was picked by the very scores shown."
    )
