"""Publishing a study to a classroom."""

from slopewise.errors import InputError
from slopewise.progress import Reporter, silent
from slopewise.storage.scratch import scratch_folder
from slopewise.study.folder import Study
from slopewise.study.library import StudyLibrary
from slopewise.workflow.archive.packing import pack_study, unpack_study
from slopewise.workflow.inputs.unsaved import unsaved_changes


def publish_study(study: Study, published: StudyLibrary, report: Reporter = silent) -> None:
    """Publish a snapshot of a study under its own id, in place of any earlier snapshot.

    The study is packed and unpacked, which gathers its inputs and removes the teacher's paths.
    """
    if not study.settings.has_data:
        raise InputError(
            f"Not published: {study.settings.name} has no saved data. Add its files on the Data page, and press "
            "Check and save."
        )
    if unsaved_changes(study):
        raise InputError(
            f"Not published: {study.settings.name} has unsaved changes, which the class would not get. Save or "
            "discard them on the Data page."
        )
    with scratch_folder(published.folder) as scratch:
        pack_study(study, scratch / "study.zip", report=report)
        snapshot = unpack_study(scratch / "study.zip", scratch / "snapshot")
        published.put(study.folder.name, snapshot.folder)
