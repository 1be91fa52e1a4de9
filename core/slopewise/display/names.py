"""Names and numbers as users read them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from slopewise.evaluation.scores import BASELINE_NAMES
from slopewise.models.registry import MODELS
from slopewise.optimizers import OPTIMIZERS
from slopewise.study.runs.reading import Run
from slopewise.study.settings.models import parse_run_name
from slopewise.study.settings.presets import PRESETS
from slopewise.terrain.registry import TERRAIN_FACTORS

_WORDS = {
    "f1": "F-measure",
    "idw": "Inverse distance (IDW)",
    "minmax": "Min-max",
    "zscore": "Z-score",
    "one_hot": "One-hot",
    "frequency": "Frequency ratio (LF)",
    "typed": "Typed breaks",
    "compass": "Compass sector",
    "half_basins": "Half-basins",
    "overlay": "Valley and ridge overlay",
    "temporal": "Later landslides",
    "kmeans": "K-means",
    "all": "All units",
    "buffer": "Beyond a buffer",
    "threshold_m2": "Threshold (m²)",
    "holdout": "Random holdout",
}
_ACRONYMS = re.compile(r"\b(auc|dem|lf|mae|mcc|mse|ndvi|pga|rbm|rmse|spi|sti|tpi|tri|twi|vif)\b")

_RANDOM_SPLIT = "Its test samples lie next to its training samples, so the scores are probably too high."
# Where the held-out scores come from, by validation scheme.
VALIDATION_NOTES = {
    "spatial": "Each region was held out of training in turn, and the model was scored there.",
    "temporal": "The model was trained on the earlier landslides, and scored on the later ones.",
    "test_inventory": "The model was scored on a separate inventory that it never saw.",
    "random": f"The model was scored on random folds. {_RANDOM_SPLIT}",
    "holdout": f"The model was scored on a random holdout. {_RANDOM_SPLIT}",
}


def humanize(name: object) -> str:
    """Return an identifier as capitalised words, with acronyms in upper case.

    >>> humanize("equal_interval"), humanize("rbm_learning_rate")
    ('Equal interval', 'RBM learning rate')
    """
    text = _WORDS.get(str(name)) or _ACRONYMS.sub(lambda match: match[0].upper(), str(name).replace("_", " "))
    return text[:1].upper() + text[1:]


def factor_title(name: str) -> str:
    """Return a factor's name as pages and reports show it."""
    if name.endswith("_spread"):
        return f"{factor_title(name.removesuffix('_spread'))}, spread"
    return TERRAIN_FACTORS[name].title if name in TERRAIN_FACTORS else humanize(name)


def factor_titles(names: Iterable[str]) -> dict[str, str]:
    """Return each factor's title. Factors that would share one are told apart by their names.

    >>> factor_titles(["slope", "land_cover", "land cover"])
    {'slope': 'Slope', 'land_cover': 'Land cover (land_cover)', 'land cover': 'Land cover (land cover)'}
    """
    titles = {name: factor_title(name) for name in names}
    uses = Counter(titles.values())
    return {name: title if uses[title] == 1 else f"{title} ({name})" for name, title in titles.items()}


@cache
def model_optimizer_title(model: str, optimizer: str | None) -> str:
    """Return a short title for a model and its optimizer, with their abbreviations where they have them.

    >>> model_optimizer_title("mlp", "bbo")
    'MLP with BBO'
    """
    titles = [MODELS[model].title] + ([OPTIMIZERS[optimizer].title] if optimizer else [])
    return " with ".join(re.sub(r".*\((.*)\)$", r"\1", title) for title in titles)


def run_name_title(name: str) -> str:
    """Return a run's title: its model and optimizer, or else the name that the user gave it.

    No two names share a title: a user's name that reads like a model's title or a baseline's is put in
    quotes.

    >>> run_name_title("logistic"), run_name_title("Logistic regression"), run_name_title("First try")
    ('Logistic regression', '“Logistic regression”', 'First try')
    """
    if name in PRESETS:
        return PRESETS[name].title
    if pair := parse_run_name(name):
        return model_optimizer_title(*pair)
    titles = [
        model_optimizer_title(model, optimizer) for model in MODELS for optimizer in (None, *OPTIMIZERS)
    ]
    titles += [*(preset.title for preset in PRESETS.values()), *BASELINE_NAMES]
    return f"“{name}”" if " ".join(name.strip("“”").casefold().split()) in map(str.casefold, titles) else name


def held_out_titles(runs: Sequence[Run]) -> list[str]:
    """Return the titles of the rows of the held-out table: the runs, then their baselines."""
    return [*(run_name_title(run.name) for run in runs), *runs[0].baselines]


def run_notes(runs: Sequence[Run], title: Callable[[str], str] = run_name_title) -> list[str]:
    """Return the runs' notes, each once. A note that holds for only some runs opens with their titles."""
    about: dict[str, list[str]] = {}
    for run in runs:
        for note in dict.fromkeys(run.notes):
            about.setdefault(note, []).append(title(run.name))
    return [
        note if len(names) == len(runs) else f"{', '.join(names)}: {note}" for note, names in about.items()
    ]


def format_rounded(value: float) -> str:
    """Format a number to three significant digits, or as a whole number from 100 up.

    >>> format_rounded(1234.5678), format_rounded(0.012345)
    ('1,235', '0.0123')
    """
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def format_area(area_m2: float) -> str:
    """Format an area in hectares, or in km² from 1 km² up."""
    return f"{format_rounded(area_m2 / 1e6)} km²" if area_m2 >= 1e6 else f"{format_rounded(area_m2 / 1e4)} ha"


def format_duration(seconds: float) -> str:
    """Format an estimated time, rounded so that it does not look more exact than it is.

    >>> format_duration(2.2), format_duration(23), format_duration(200), format_duration(9000)
    ('2 s', '25 s', '3 min', '2.5 h')
    """
    if seconds < 90:
        return f"{max(1, round(seconds)) if seconds < 10 else 5 * round(seconds / 5)} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
