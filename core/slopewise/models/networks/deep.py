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
_FLAT, _LIGHT_RIDGE = 0.05, 2.0


class DeepModel(NetworkModel):
    """A signal has to pass every layer, so with all weights near 0 only the penalty has a gradient.

    On few samples that say little, training ends there, and every place gets the same score. Such a network is
    trained again with half the penalty.
    """

    @classmethod
    def fit_members(cls, members: Sequence[PopulationMember], job: FitContext) -> list[Self]:
        models, eased = super().fit_members(members, job), {}
        for index, (model, member) in enumerate(zip(models, members, strict=True)):
            x, ridge = member.samples.training.x, member.settings.ridge
            if ridge > _LIGHT_RIDGE and model.predict(x[:: 1 + len(x) // 500], job.device).std() < _FLAT:
                eased[index] = replace(member, settings=replace(member.settings, ridge=ridge / 2))
        if eased:
            report = trial_reporter(sub_reporter(job.report, 1, 1), "Training again with a lighter penalty")
            again = cls.fit_members(list(eased.values()), replace(job, report=report))
            for index, model in zip(eased, again, strict=True):
                models[index] = model
        return models


class Dnn(DeepModel):
    @staticmethod
    def network(settings: DnnSettings, inputs: int) -> LayerStack:
        width = settings.hidden
        first = (Dense(inputs, width, "relu", is_first=True), Dropout(width))
        further = (Dense(width, width, "relu"), Dropout(width)) * (settings.depth - 1)
        return LayerStack(inputs, (*first, *further, Dense(width, 1, None)))


class Cnn(DeepModel):
    @staticmethod
    def network(settings: CnnSettings, inputs: int) -> LayerStack:
        return LayerStack(inputs, (*_features(settings, inputs), Dense(settings.hidden, 1, None)))


class Drnn(DeepModel):
    @staticmethod
    def network(settings: DrnnSettings, inputs: int) -> LayerStack:
        masked = [Dropout(inputs)] if settings.drop_inputs else []
        kept = max(1, round(settings.depth * (1 - settings.layer_drop)))
        block = StochasticDepthBlock(settings.hidden, settings.depth, kept, settings.residual)
        return LayerStack(
            inputs, (*masked, *_features(settings, inputs), block, Dense(settings.hidden, 1, None))
        )


def _features(settings: CnnSettings, inputs: int) -> tuple[NetworkLayer, ...]:
    """The convolution, and a layer that brings its output to the hidden width."""
    convolution = PooledConvolution(inputs, settings.filters)
    return convolution, Dense(convolution.outputs, settings.hidden, "relu"), Dropout(settings.hidden)
