"""A U-Net as an OpenVINO program, which runs faster on a CPU than torch does.

OpenVINO's own converter reports to a telemetry service when it is imported, and takes seconds for
each fold. So it is kept from loading, and the few layers of a U-Net are translated here.
"""

import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import fx, nn

for _reporting in ("openvino.tools.ovc", "openvino_telemetry"):
    sys.modules.setdefault(_reporting, None)  # type: ignore[arg-type]

import openvino  # noqa: E402
from openvino import opset13 as ops  # noqa: E402

_SUMMED_AT_ONCE = 100_000


def compile_for_cpu(
    network: nn.Module, shape: tuple[int, ...]
) -> Callable[[torch.Tensor], torch.Tensor]:
    """The network for inputs of one shape. Raises NotImplementedError for an unknown layer."""
    patch = ops.parameter(list(shape), np.float32)
    logits = _Translator(fx.symbolic_trace(network)).run(patch)
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": torch.get_num_threads()}
    program = openvino.compile_model(openvino.Model(logits, [patch]), "CPU", settings)

    def run(image: torch.Tensor) -> torch.Tensor:
        return torch.from_numpy(program(image.contiguous().numpy(), share_inputs=True)[0])

    return run


class _Translator(fx.Interpreter):
    """Walks a traced network with OpenVINO nodes in the place of tensors."""

    def call_function(self, target: Any, args: Any, kwargs: Any) -> Any:
        if target is torch.cat:
            return ops.concat(list(args[0]), args[1])
        if target in (operator.add, operator.iadd):
            return ops.add(*args)
        raise NotImplementedError(target)

    def call_module(self, target: Any, args: Any, kwargs: Any) -> Any:
        layer, [x] = self.fetch_attr(target), args
        match layer:
            case nn.Conv3d(groups=1):
                pad = layer.padding
                x = ops.convolution(
                    x, _shared(layer.weight), layer.stride, pad, pad, layer.dilation
                )
                return _biased(x, layer.bias)
            case nn.ConvTranspose3d(groups=1, padding=(0, 0, 0)):
                x = ops.convolution_backprop_data(x, _shared(layer.weight), layer.stride)
                return _biased(x, layer.bias)
            case nn.InstanceNorm3d(affine=True, track_running_stats=False):
                x = _standardised(x, layer.eps)
                return _biased(ops.multiply(x, _per_channel(layer.weight)), layer.bias)
            case nn.BatchNorm3d(
                running_mean=torch.Tensor() as mean, running_var=torch.Tensor() as var
            ):
                scale = layer.weight / (var + layer.eps).sqrt()
                return _biased(ops.multiply(x, _per_channel(scale)), layer.bias - mean * scale)
            case nn.LeakyReLU():
                return ops.prelu(x, np.array([layer.negative_slope], np.float32))
            case nn.AvgPool3d(padding=0):
                stride, size = (
                    np.broadcast_to(v, 3).tolist() for v in (layer.stride, layer.kernel_size)
                )
                return ops.avg_pool(x, stride, [0] * 3, [0] * 3, size, True)
            case nn.Dropout() | nn.Dropout3d() | nn.Identity():
                return x
        raise NotImplementedError(type(layer).__name__)


def _standardised(x: openvino.Node, epsilon: float) -> openvino.Node:
    """Each channel at mean 0 and variance 1. Large maps are summed in two steps.

    OpenVINO's own layer adds all voxels up in single precision, which is off by parts in a thousand
    on a full-size patch.
    """
    axes, (*_, slices, rows, columns) = np.array([2, 3, 4]), x.get_output_shape(0)
    if slices * rows * columns <= _SUMMED_AT_ONCE:
        return ops.mvn(x, axes, True, epsilon, "inside_sqrt")

    def mean(values: openvino.Node) -> openvino.Node:
        row = [1, 1, columns]
        return ops.reduce_mean(ops.avg_pool(values, row, [0] * 3, [0] * 3, row, True), axes, True)

    x = ops.subtract(x, mean(x))
    variance = ops.add(mean(ops.multiply(x, x)), np.float32(epsilon))
    return ops.multiply(x, ops.power(variance, np.float32(-0.5)))


def _shared(weights: torch.Tensor) -> openvino.Node:
    return ops.constant(weights.detach().numpy(), shared_memory=True)


def _per_channel(values: torch.Tensor) -> np.ndarray:
    return values.detach().numpy().reshape(1, -1, 1, 1, 1)


def _biased(x: openvino.Node, bias: torch.Tensor | None) -> openvino.Node:
    return x if bias is None else ops.add(x, _per_channel(bias))
