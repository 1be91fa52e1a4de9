"""Publishing a study to a classroom."""

import tempfile
from pathlib import Path

from slopewise.progress import Reporter, silent
from slopewise.study.folder import Study
from slopewise.study.library import Library
from slopewise.workflow.handover.packing import pack_study, unpack_study


def publish_study(study: Study, published: Library, report: Reporter = silent) -> None:
    """A snapshot under the study's own id, in place of any earlier one.

    It goes by way of the study's zip, which gathers its inputs and holds none of the teacher's paths.
    """
    published.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=published.folder, prefix=".writing-") as scratch:
        pack_study(study, Path(scratch, "study.zip"), report=report)
        snapshot = unpack_study(Path(scratch, "study.zip"), Path(scratch, "snapshot"))
        published.delete(study.folder.name)
        snapshot.folder.rename(published.folder / study.folder.name)
