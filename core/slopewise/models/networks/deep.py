"""The networks of the DRNN paper. A softmax over two classes is one sigmoid, so they have one output."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from slopewise.models.fitted import FitContext
from slopewise.models.networks.layers import (
    Dense,
    Dropout,
    NetworkLayer,
    PooledConvolution,
    StochasticDepthBlock,
)
from slopewise.models.networks.model import NetworkModel
from slopewise.models.networks.stack import LayerStack
from slopewise.models.settings import CnnSettings, DnnSettings, DrnnSettings
from slopewise.models.training.network import PopulationMember
from slopewise.progress import sub_reporter, trial_reporter

# Scores with a smaller deviation than this are as good as constant. A ridge this light is not the cause.
_FLAT_DEVIATION, _LIGHT_RIDGE = 0.05, 2.0


class DeepModel(NetworkModel):
    """The base of the deep networks, which trains one again with half the ridge penalty if its scores are constant.

    A signal has to pass every layer, so with all weights near 0 only the penalty has a gradient. On few or
    uninformative samples, training ends there, and every place gets the same score.
    """

    @classmethod
    def fit_members(cls, members: Sequence[PopulationMember], context: FitContext) -> list[Self]:
        models, retries = super().fit_members(members, context), {}
        for index, (model, member) in enumerate(zip(models, members, strict=True)):
            x, ridge = member.split.training.x, member.settings.ridge
            if (
                ridge > _LIGHT_RIDGE
                and model.predict(x[:: 1 + len(x) // 500], context.device).std() < _FLAT_DEVIATION
            ):
                retries[index] = replace(member, settings=replace(member.settings, ridge=ridge / 2))
        if retries:
            report = trial_reporter(
                sub_reporter(context.report, 1, 1), "Training again with a lighter penalty"
            )
            retrained = cls.fit_members(list(retries.values()), replace(context, report=report))
            for index, model in zip(retries, retrained, strict=True):
                models[index] = model
        return models


class Dnn(DeepModel):
    """The deep feed-forward network: fully connected ReLU layers with dropout."""

    @staticmethod
    def network(settings: DnnSettings, inputs: int) -> LayerStack:
        width = settings.hidden
        first = (Dense(inputs, width, "relu", is_first=True), Dropout(width))
        further = (Dense(width, width, "relu"), Dropout(width)) * (settings.depth - 1)
        return LayerStack(inputs, (*first, *further, Dense(width, 1, None)))


class Cnn(DeepModel):
    """The convolutional network: a pooled convolution along the inputs, and one hidden layer."""

    @staticmethod
    def network(settings: CnnSettings, inputs: int) -> LayerStack:
        return LayerStack(inputs, (*_features(settings, inputs), Dense(settings.hidden, 1, None)))


class Drnn(DeepModel):
    """The deep random neural network: the CNN's layers, followed by a block of stochastic depth."""

    @staticmethod
    def network(settings: DrnnSettings, inputs: int) -> LayerStack:
        masked = [Dropout(inputs)] if settings.drop_inputs else []
        kept = max(1, round(settings.depth * (1 - settings.layer_drop)))
        block = StochasticDepthBlock(settings.hidden, settings.depth, kept, settings.residual)
        return LayerStack(
            inputs, (*masked, *_features(settings, inputs), block, Dense(settings.hidden, 1, None))
        )


def _features(settings: CnnSettings, inputs: int) -> tuple[NetworkLayer, ...]:
    """Return the convolution, and a layer with dropout that brings its output to the hidden width."""
    convolution = PooledConvolution(inputs, settings.filters)
    return convolution, Dense(convolution.outputs, settings.hidden, "relu"), Dropout(settings.hidden)
