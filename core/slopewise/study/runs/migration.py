"""Opening the runs of release 0.1.0, which stored no fingerprint.

Such a run has its settings and the SHA-256 of each input, from which its fingerprint is made here.
"""

from dataclasses import replace
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree

from slopewise.geodata.formats import dataset_stem
from slopewise.geodata.source import Source
from slopewise.mapping.zones.settings import ZoneSettings
from slopewise.storage.digests import file_hash
from slopewise.study.fingerprint import NON_LEGACY_KEYS, Fingerprint
from slopewise.study.folder import Study
from slopewise.study.runs.provenance import read_provenance
from slopewise.study.settings.corrections import Corrections
from slopewise.study.settings.models import ModelEntry
from slopewise.study.settings.study import StudySettings

LEGACY_METHOD_VERSION = 1
_WITH_SPREADS_OF_UNUSED_FACTORS = 0
_OTHER_CONTENT = "other"
_STATISTICS_BYTES = 1_000_000


def legacy_method_version(folder: Path, made_with: StudySettings) -> int:
    """Work out the method version of a run of 0.1.0.

    On units, that release kept the spread of a factor that was switched off. Such a run gets a version of its
    own.
    """
    spreads = {f"{name}_spread" for name, table in made_with.screening.items() if not table.use}
    kept_any = spreads & read_provenance(folder).ranges.keys()
    return _WITH_SPREADS_OF_UNUSED_FACTORS if kept_any else LEGACY_METHOD_VERSION


def settings_for_method_version(method: int, settings: StudySettings) -> StudySettings:
    """Return settings under which today's code makes the layers and samples that a version of the method did."""
    if method > LEGACY_METHOD_VERSION:
        return settings
    kept = {key: value for key, value in settings if key not in NON_LEGACY_KEYS}
    kept |= {
        "zones": zones_for_method_version(method, settings.zones),
        "models": tuple(map(_legacy_entry, settings.models)),
        "answers": tuple(one for one in settings.answers if one.georeference_overrides),
    }
    return StudySettings(**kept, corrections=Corrections.legacy_defaults())


def with_learning_on_units(settings: StudySettings) -> StudySettings:
    """Return the settings of a run that learnt on units, with that stated where its model's default is now cells."""
    if not settings.has_rasters_under_units:
        return settings
    models = tuple(
        entry.model_copy(update={"learn_on": "units"}) if entry.learns_on_cells else entry
        for entry in settings.models
    )
    return settings.model_copy(update={"models": models})


def zones_for_method_version(method: int, zones: ZoneSettings) -> ZoneSettings:
    """Return zone settings as a version of the method applied them: 0.1.0 had no tolerance bounds."""
    return zones if method > LEGACY_METHOD_VERSION else replace(zones, confidence=0)


def _legacy_entry(entry: ModelEntry) -> ModelEntry:
    """Return the entry that trains the model as 0.1.0 did."""
    return entry.model_copy(update={"discount_clusters": False}) if entry.model == "ensemble" else entry


def legacy_fingerprint(folder: Path, made_with: StudySettings, study: Study) -> Fingerprint:
    """Reconstruct the fingerprint of the run of 0.1.0 in `folder`.

    Each file of `study` that still has the recorded bytes supplies its digest. Any other counts as changed.
    """
    provenance, now = read_provenance(folder), study.fingerprint()
    recorded, main_files = {one.sha256 for one in provenance.inputs}, provenance.inputs_by_path(made_with)
    sources = {key: study.source(file) for key, file in study.settings.files_by_key().items()}
    present = {file_hash(path) for source in sources.values() for path in source.files()}

    def is_unchanged(source: Source, path: str) -> bool:
        stem = dataset_stem(PureWindowsPath(path).name)
        added = [file for file in source.files() if file_hash(file) not in recorded]
        lost = [
            one for one in provenance.inputs if dataset_stem(one.file) == stem and one.sha256 not in present
        ]
        same_main = path in main_files and main_files[path].sha256 == file_hash(source.path)
        return same_main and not lost and all(map(_holds_only_statistics, added))

    contents = {
        key: now.contents[key]
        if key in sources and sources[key].layer == file.layer and is_unchanged(sources[key], file.path or "")
        else _OTHER_CONTENT
        for key, file in made_with.files_by_key().items()
    }
    return Fingerprint.from_settings(made_with, contents).to_legacy()


def _holds_only_statistics(path: Path) -> bool:
    """Return whether a side file is one that `gdalinfo -stats` or a GIS writes on merely looking at a raster."""
    if not path.name.lower().endswith(".aux.xml") or path.stat().st_size > _STATISTICS_BYTES:
        return False
    try:
        root = ElementTree.fromstring(path.read_bytes())
    except ElementTree.ParseError:
        return False
    parts = [part for band in root for part in band]
    items = [item for part in parts if part.tag == "Metadata" for item in part]
    return (
        all(band.tag == "PAMRasterBand" for band in root)
        and all(part.tag in ("Histograms", "Metadata") for part in parts)
        and all(item.get("key", "").startswith("STATISTICS_") for item in items)
    )
