"""Refusing, before anything is allocated, settings that are each within their limits but too large together."""

from collections.abc import Sequence

from slopewise.errors import InputError
from slopewise.models.cost import descent_value_count, full_batch_value_count
from slopewise.models.training.plan import TrainingPlan
from slopewise.optimizers import GRADIENT_OPTIMIZERS, SWARMS

# For the encoded samples, and as much again for the models. Every value takes four bytes.
MAX_TRAINING_VALUES = 1_000_000_000
# Levenberg-Marquardt's time grows with the cube of the number of weights.
MAX_LM_WEIGHTS = 2000


def require_training_memory(values: int, what: str, remedy: str) -> None:
    if values > MAX_TRAINING_VALUES:
        raise InputError(
            f"{what} would need about {4e-9 * values:,.1f} GB of memory; the limit is {4e-9 * MAX_TRAINING_VALUES:g} GB. "
            f"{remedy}"
        )


def require_plans_fit_memory(plans: Sequence[TrainingPlan], inputs: int, sets: int) -> None:
    """Members train a group at a time, so what counts is the largest one at work, and all that are kept."""
    kept = sets * sum(model_value_count(plan, inputs) for plan in plans)
    for plan in plans:
        cost, fitting = plan.cost(inputs), plan.optimizer_settings
        weights = cost.weights
        network, smaller = f"a network of {weights:,} weights", "fewer hidden neurons or factors"
        if plan.optimizer in SWARMS:
            working = full_batch_value_count(fitting, weights)
            what = f"A population of {fitting.population:,}, each {network},"
            smaller = f"a smaller population, or {smaller}"
        elif plan.optimizer in GRADIENT_OPTIMIZERS:
            working = descent_value_count(fitting.batch_size, sum(cost.layer_sizes), weights)
            what = f"Training {network} on batches of {fitting.batch_size:,}"
            smaller = f"smaller batches, or {smaller}"
        elif plan.optimizer and weights > MAX_LM_WEIGHTS:
            raise InputError(
                f"This network has {weights:,} weights, and Levenberg-Marquardt takes at most "
                f"{MAX_LM_WEIGHTS:,}. Use {smaller}, or the optimizer 'adam'."
            )
        else:
            # Building a forest's tables takes the bounds of every node on every input.
            working, smaller = 6 * cost.leaves * inputs, "fewer trees, leaves or factors"
            what = f"'{plan.model}' with {cost.leaves:,} leaves on {inputs:,} inputs"
        require_training_memory(working + kept, what, f"Use {smaller}.")


def model_value_count(plan: TrainingPlan, inputs: int) -> int:
    """The numbers in one trained model: its weights, with a copy made in training, and its trees' tables."""
    cost = plan.cost(inputs)
    return inputs + 2 * cost.weights * cost.rounds + 2 * cost.leaves * (inputs + 5)
