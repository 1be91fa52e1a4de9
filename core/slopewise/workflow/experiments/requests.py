"""What is asked of an experiment. The last request of each is stored, so that the page comes back to it."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from slopewise.errors import InputError
from slopewise.models.registry import MODELS
from slopewise.study.folder import Study
from slopewise.study.records import Record
from slopewise.study.settings.models import ModelEntry
from slopewise.study.settings.presets import PRESETS
from slopewise.workflow.experiments.registry import EXPERIMENTS, Experiment
from slopewise.workflow.experiments.variations import Variation, override_entry

_DEFAULT_EXPERIMENT = "hidden-neurons"
# The keys of a `[[models]]` entry itself that can be varied like a setting.
_ENTRY_KEYS = ("optimizer", "search", "preset", "budget", "encoding")


class ExperimentRequest(BaseModel):
    """An experiment to run, by its name. Models, setting and values that are left empty are the experiment's own."""

    name: str
    models: tuple[str, ...] = ()
    setting: str | None = None
    values: tuple[Any, ...] = ()
    budget: str = "quick"

    @property
    def experiment(self) -> Experiment:
        """The definition of the experiment. An unknown name is refused."""
        if self.name not in EXPERIMENTS:
            raise InputError(f"There is no experiment '{self.name}'. Choose from {', '.join(EXPERIMENTS)}.")
        return EXPERIMENTS[self.name]

    @property
    def varied_setting(self) -> str:
        return self.setting or self.experiment.setting

    @property
    def used_models(self) -> tuple[str, ...]:
        return self.models or self.experiment.models

    def is_equivalent_to(self, other: "ExperimentRequest") -> bool:
        """Return whether both ask for the same, once the default models and setting are filled in."""
        first, second = (
            (one.name, one.used_models, one.varied_setting, one.values, one.budget) for one in (self, other)
        )
        return first == second

    def entry(self, study: Study, model: str) -> ModelEntry:
        """Return the entry that a model's trials start from, with the request's budget.

        It takes the settings of the study's `[[models]]` entry only if that has the same model and optimizer.
        """
        settings = study.settings
        if model.strip().lower().partition(":")[0] in (*MODELS, *PRESETS):  # and not the name of an entry
            [plain] = settings.model_copy(update={"models": ()}).entries_for([model])
            alike = [
                one
                for one in settings.models
                if (one.model, one.effective_optimizer) == (plain.model, plain.effective_optimizer)
            ]
            settings = settings.model_copy(update={"models": tuple(alike)})
        entry = settings.entries_for([model])[0]
        return override_entry(
            entry, {**self.experiment.default_settings, **entry.explicit_settings, "budget": self.budget}
        )

    def entries(self, study: Study) -> dict[str, ModelEntry]:
        """Return the starting entry of each of the request's models, by the model's name in the request."""
        return {model: self.entry(study, model) for model in self.used_models}

    def inherited_settings(self, study: Study) -> dict[str, dict[str, Any]]:
        """Return the settings that models take from the study's `[[models]]` entries, for those that take any."""
        plain, taken = self.entries(study.changed(models=[])), {}
        for model, entry in self.entries(study).items():
            usual = plain[model].resolved_settings() | {"name": entry.run_name}
            stated = entry.model_dump(exclude_none=True, exclude={self.varied_setting})
            if own := {name: value for name, value in stated.items() if value != usual.get(name)}:
                taken[model] = own
        return taken

    def variation(self, study: Study) -> Variation:
        """Return what the request varies, or refuse a setting that its experiment or a model does not have."""
        experiment = self.experiment
        if experiment.variation is not Variation:
            if self.varied_setting != experiment.setting:
                raise InputError(
                    f"The experiment '{self.name}' varies only {experiment.setting}. For "
                    f"{self.varied_setting}, run the experiment 'setting'."
                )
        elif self.varied_setting not in _ENTRY_KEYS:
            for model, entry in self.entries(study).items():
                if self.varied_setting not in (known := entry.setting_fields()):
                    raise InputError(
                        f"The model {model} has no setting '{self.varied_setting}'; it has "
                        f"{', '.join(known) or 'none'}. Choose models that all have the setting to vary."
                    )
        return experiment.variation(study, self.varied_setting)


class _StoredRequest(Record):
    request: ExperimentRequest


def read_last_request(study: Study, name: str | None = None) -> ExperimentRequest:
    """Read the last request of one experiment, or else of the one that was last changed or run."""
    if name is None:
        files = [
            study.experiments / f"{one}{suffix}" for one in EXPERIMENTS for suffix in (".request", ".csv")
        ]
        latest = max(filter(Path.exists, files), key=lambda file: file.stat().st_mtime_ns, default=None)
        name = latest.stem if latest else _DEFAULT_EXPERIMENT
    path = study.experiments / f"{name}.request"
    return read_request(path) if path.exists() else ExperimentRequest(name=name)


def read_request(path: Path) -> ExperimentRequest:
    """Read a stored request from its file."""
    return _StoredRequest.read(path, "Remove it.").request


def write_request(study: Study, request: ExperimentRequest) -> None:
    """Store a request as the last one of its experiment."""
    with study.locked():
        _StoredRequest(request=request).write(study.experiments / f"{request.name}.request")
