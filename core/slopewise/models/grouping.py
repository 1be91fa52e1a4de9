"""Which members of a population step together, and on how many cores."""

import math
from collections.abc import Sequence

from slopewise.models.descent_fitter import batch_width, most_steps
from slopewise.models.effort import (
    descent_seconds,
    descent_values,
    expected_steps,
    whole_set_seconds,
    whole_set_values,
)
from slopewise.models.fitted import Job
from slopewise.models.network import Member
from slopewise.models.tensors import chunk_values
from slopewise.optimizers.descent import Descent

# Less work than this is not worth a helper process.
LEAST_SHARED_S = 0.6
# A group of descents is sized to the cache; one of swarms or of Levenberg-Marquardt only to the memory.
MOST_WHOLE_SET_VALUES = 2**26


def group_members(members: Sequence[Member], job: Job) -> tuple[list[list[int]], int]:
    """The groups, longest first so that the cores finish together, and how many to run at once."""
    descends = issubclass(job.optimizer, Descent)
    alike: dict[object, list[int]] = {}
    seconds, values = [], []
    for index, member in enumerate(members):
        settings, network = member.optimizer_settings, member.network
        if descends:
            width = batch_width(member, job.device)
            alike.setdefault(
                (network, width, getattr(settings, "momentum", 0), settings.average_weights), []
            ).append(index)
            steps = expected_steps(most_steps(member), settings.patience_steps)
            seconds.append(descent_seconds(steps, width, network.size))
            values.append(descent_values(width, network.width, network.size))
        else:
            alike.setdefault((network, settings), []).append(index)
            seconds.append(whole_set_seconds(settings, len(member.samples.fitted.y), network.size))
            values.append(whole_set_values(settings, network.size))

    def seconds_of(group: list[int]) -> float:
        return sum(seconds[index] for index in group)

    lanes = job.cores if job.device.type == "cpu" and sum(seconds) >= LEAST_SHARED_S else 1
    room, groups = 4 * chunk_values(job.device) if descends else MOST_WHOLE_SET_VALUES, []
    for group in alike.values():
        for_memory = sum(values[index] for index in group) / room
        for_cores = lanes * seconds_of(group) / sum(seconds) - 0.2
        pieces = min(len(group), max(1, math.ceil(max(for_memory, for_cores))))
        groups += [group[piece::pieces] for piece in range(pieces)]
    return sorted(
        groups, key=lambda group: (len(members) - 1 in group, seconds_of(group)), reverse=True
    ), lanes
