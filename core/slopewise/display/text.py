"""Names and numbers as users read them."""

import re

from slopewise.models import MODELS
from slopewise.optimizers import OPTIMIZERS
from slopewise.study.presets import PRESETS
from slopewise.terrain import TERRAIN

_WORDS = {
    "f1": "F-measure",
    "idw": "Inverse distance (IDW)",
    "minmax": "Min-max",
    "zscore": "Z-score",
    "one_hot": "One-hot",
    "frequency": "Landslide frequency (LF)",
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

# Where the held-out scores come from, by validation scheme.
SCORED_ON = {
    "spatial": "Scored on regions that the model never saw, held out in turn.",
    "temporal": "Trained on the earlier landslides, and scored on the later ones.",
    "test_inventory": "Scored on a separate inventory that the model never saw.",
    "random": "Scored on random folds, which flatters.",
    "holdout": "Scored on a random holdout, which flatters.",
}


def words(name: object) -> str:
    """An identifier as words.

    >>> words("equal_interval"), words("rbm_learning_rate")
    ('Equal interval', 'RBM learning rate')
    """
    text = _WORDS.get(str(name)) or _ACRONYMS.sub(lambda found: found[0].upper(), str(name).replace("_", " "))
    return text[:1].upper() + text[1:]


def factor_title(name: str) -> str:
    if name.endswith("_spread"):
        return f"{factor_title(name.removesuffix('_spread'))}, spread"
    return TERRAIN[name].title if name in TERRAIN else words(name)


def pair_title(model: str, optimizer: str | None) -> str:
    """
    >>> pair_title("mlp", "bbo")
    'MLP with BBO'
    """
    titles = [MODELS[model].title] + ([OPTIMIZERS[optimizer].title] if optimizer else [])
    return " with ".join(re.sub(r".*\((.*)\)$", r"\1", title) for title in titles)


def run_name_title(name: str) -> str:
    """What a run is, unless the user gave it a name of their own."""
    if name in PRESETS:
        return PRESETS[name].title
    model, _, optimizer = name.partition("-")
    return pair_title(model, optimizer) if model in MODELS and optimizer in ("", *OPTIMIZERS) else name


def number(value: float) -> str:
    """
    >>> number(1234.5678), number(0.012345)
    ('1,235', '0.0123')
    """
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def area(area_m2: float) -> str:
    return f"{number(area_m2 / 1e6)} km²" if area_m2 >= 1e6 else f"{number(area_m2 / 1e4)} ha"


def duration(seconds: float) -> str:
    """As exact as an estimate is.

    >>> duration(2.2), duration(23), duration(200), duration(9000)
    ('2 s', '25 s', '3 min', '2.5 h')
    """
    if seconds < 90:
        return f"{max(1, round(seconds)) if seconds < 10 else 5 * round(seconds / 5)} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
