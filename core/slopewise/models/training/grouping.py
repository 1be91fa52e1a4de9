"""Dividing a population into groups that train as one batch, and choosing how many cores to use."""

import math
from collections.abc import Sequence

from slopewise.models.cost import (
    descent_seconds,
    descent_value_count,
    expected_steps,
    full_batch_seconds,
    full_batch_value_count,
)
from slopewise.models.fitted import FitContext
from slopewise.models.tensors import chunk_values
from slopewise.models.training.descent_fitter import max_descent_steps, padded_batch_size
from slopewise.models.training.network import PopulationMember
from slopewise.optimizers.descent import Descent

# Fewer seconds of work than this are not worth a worker process.
MIN_PARALLEL_S = 0.6
# A group of descents is sized to the cache; one of swarms or of Levenberg-Marquardt only to the memory.
MAX_FULL_BATCH_VALUES = 2**26


def group_members(members: Sequence[PopulationMember], context: FitContext) -> tuple[list[list[int]], int]:
    """Return the groups of member indices, and how many groups to run at once.

    A group's members share an architecture, and it is split further to fit the memory and fill the cores. The last
    member's group comes first, since its curves are shown, and then the longest, so that the cores finish together.
    """
    is_descent = issubclass(context.optimizer, Descent)
    alike: dict[object, list[int]] = {}
    seconds, values = [], []
    for index, member in enumerate(members):
        settings, network = member.optimizer_settings, member.network
        if is_descent:
            width = padded_batch_size(member, context.device)
            alike.setdefault(
                (network, width, getattr(settings, "momentum", 0), settings.average_weights), []
            ).append(index)
            steps = expected_steps(max_descent_steps(member), settings.patience_steps)
            seconds.append(descent_seconds(steps, width, network.size))
            values.append(descent_value_count(width, network.width, network.size))
        else:
            alike.setdefault((network, settings), []).append(index)
            seconds.append(full_batch_seconds(settings, len(member.split.training.y), network.size))
            values.append(full_batch_value_count(settings, network.size))

    def seconds_of(group: list[int]) -> float:
        return sum(seconds[index] for index in group)

    workers = context.workers if context.device.type == "cpu" and sum(seconds) >= MIN_PARALLEL_S else 1
    max_values, groups = 4 * chunk_values(context.device) if is_descent else MAX_FULL_BATCH_VALUES, []
    for group in alike.values():
        for_memory = sum(values[index] for index in group) / max_values
        for_cores = workers * seconds_of(group) / sum(seconds) - 0.2
        pieces = min(len(group), max(1, math.ceil(max(for_memory, for_cores))))
        groups += [group[piece::pieces] for piece in range(pieces)]
    return sorted(
        groups, key=lambda group: (len(members) - 1 in group, seconds_of(group)), reverse=True
    ), workers
