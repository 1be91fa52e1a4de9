"""The networks of the DRNN paper. A softmax over two classes is one sigmoid, so they have one output."""

from slopewise.models.layers import Dense, Layer, NodeMask, PooledConvolution, RandomBlock
from slopewise.models.network_model import NetworkModel
from slopewise.models.settings import CnnSettings, DnnSettings, DrnnSettings
from slopewise.models.stack import Stack


class Dnn(NetworkModel):
    @staticmethod
    def network(settings: DnnSettings, inputs: int) -> Stack:
        width = settings.hidden
        first = (Dense(inputs, width, "relu", is_first=True), NodeMask(width))
        further = (Dense(width, width, "relu"), NodeMask(width)) * (settings.depth - 1)
        return Stack(inputs, (*first, *further, Dense(width, 1, None)))


class Cnn(NetworkModel):
    @staticmethod
    def network(settings: CnnSettings, inputs: int) -> Stack:
        return Stack(inputs, (*_features(settings, inputs), Dense(settings.hidden, 1, None)))


class Drnn(NetworkModel):
    @staticmethod
    def network(settings: DrnnSettings, inputs: int) -> Stack:
        masked = [NodeMask(inputs)] if settings.drop_inputs else []
        kept = max(1, round(settings.depth * (1 - settings.layer_drop)))
        block = RandomBlock(settings.hidden, settings.depth, kept, settings.residual)
        return Stack(inputs, (*masked, *_features(settings, inputs), block, Dense(settings.hidden, 1, None)))


def _features(settings: CnnSettings, inputs: int) -> tuple[Layer, ...]:
    """The convolution, and a layer that brings its output to the hidden width."""
    convolution = PooledConvolution(inputs, settings.filters)
    return convolution, Dense(convolution.outputs, settings.hidden, "relu"), NodeMask(settings.hidden)
