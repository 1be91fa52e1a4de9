"""Memory limits, which refuse settings that are each allowed but too large together, before anything is allocated."""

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
    """Raise an `InputError` that names `what` and the `remedy` if it needs more than `MAX_TRAINING_VALUES` values."""
    if values > MAX_TRAINING_VALUES:
        raise InputError(
            f"{what} would need about {4e-9 * values:,.1f} GB of memory; "
            f"the limit is {4e-9 * MAX_TRAINING_VALUES:g} GB. {remedy}"
        )


def require_plans_fit_memory(plans: Sequence[TrainingPlan], inputs: int, sets: int) -> None:
    """Raise an `InputError` if training the plans on `sets` sets would take too much memory.

    Members train a group at a time, so what counts is the largest one in training plus all the trained models.
    """
    kept = sets * sum(model_value_count(plan, inputs) for plan in plans)
    for plan in plans:
        cost, optimizer = plan.cost(inputs), plan.optimizer_settings
        weights = cost.weights
        network, smaller = f"a network of {weights:,} weights", "fewer hidden neurons or factors"
        if plan.optimizer in SWARMS:
            working = full_batch_value_count(optimizer, weights)
            what = f"A population of {optimizer.population:,}, each {network},"
            smaller = f"a smaller population, or {smaller}"
        elif plan.optimizer in GRADIENT_OPTIMIZERS:
            working = descent_value_count(optimizer.batch_size, sum(cost.layer_sizes), weights)
            what = f"Training {network} on batches of {optimizer.batch_size:,}"
            smaller = f"smaller batches, or {smaller}"
        elif plan.optimizer and weights > MAX_LM_WEIGHTS:
            raise InputError(
                f"This network has {weights:,} weights, and Levenberg-Marquardt takes at most "
                f"{MAX_LM_WEIGHTS:,}. Use {smaller}, or the optimizer 'adam'."
            )
        else:
            # Building a forest's tables takes the bounds of every node on every input.
            working, smaller = 6 * cost.leaves * inputs, "fewer trees, leaves or factors"
            what = f"The model '{plan.model}' with {cost.leaves:,} leaves on {inputs:,} inputs"
        require_training_memory(working + kept, what, f"Use {smaller}.")


def model_value_count(plan: TrainingPlan, inputs: int) -> int:
    """Count the values in one trained model: its weights, a copy of them made in training, and its trees' tables."""
    cost = plan.cost(inputs)
    return inputs + 2 * cost.weights * cost.rounds + 2 * cost.leaves * (inputs + 5)
