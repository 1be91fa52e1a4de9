"""Publishing a study to a classroom."""

from slopewise.geodata.scratch import scratch_folder
from slopewise.progress import Reporter, silent
from slopewise.study.folder import Study
from slopewise.study.library import Library
from slopewise.workflow.handover.packing import pack_study, unpack_study


def publish_study(study: Study, published: Library, report: Reporter = silent) -> None:
    """A snapshot under the study's own id, in place of any earlier one.

    It goes by way of the study's zip, which gathers its inputs and holds none of the teacher's paths.
    """
    with scratch_folder(published.folder) as scratch:
        pack_study(study, scratch / "study.zip", report=report)
        snapshot = unpack_study(scratch / "study.zip", scratch / "snapshot")
        published.delete(study.folder.name)
        snapshot.folder.rename(published.folder / study.folder.name)
