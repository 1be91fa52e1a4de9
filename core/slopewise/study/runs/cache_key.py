"""The key under which whatever is derived from a run is cached."""

from slopewise.storage.digests import digest
from slopewise.study.folder import Study
from slopewise.study.runs.reading import Run, folder_digest


def run_cache_key(study: Study, run: Run) -> str:
    """Return a cache key for what is derived from a run. An exact copy shares the key, and an edited one does not."""
    added_later = "importance.json", "protocol-*.json", "*.aux.xml"  # the last by a GIS that opens a map
    return digest(run.name, folder_digest(run.folder(study.results), *added_later))
