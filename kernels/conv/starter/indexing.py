# What the starters here share. `nnbench new` puts it in the place of their import.
import triton


@triton.jit
def split(index, sizes):
    """What is left of an index, and its depth, height and width."""
    rest = index // sizes[2] // sizes[1]
    return rest // sizes[0], rest % sizes[0], index // sizes[2] % sizes[1], index % sizes[2]


@triton.jit
def offset(strides, outer, channel, d, h, w):
    return outer * strides[0] + channel * strides[1] + d * strides[2] + h * strides[3] + w * strides[4]


@triton.jit
def within(sizes, d, h, w):
    return (d >= 0) & (d < sizes[0]) & (h >= 0) & (h < sizes[1]) & (w >= 0) & (w < sizes[2])


def as_volume(tensor, layout):
    """A view with the axes batch or filter, channel, depth, height and width."""
    tensor = tensor.movedim(-1, 1) if layout == "last" else tensor
    return tensor if tensor.ndim == 5 else tensor.unsqueeze(2)


def window_of(keys):
    """The stride, the padding and the dilation, each for the depth, the height and the width."""
    defaults = {"stride": 1, "pad": 0, "dilation": 1}
    return [tuple(keys.get(f"{key}_{axis}", default) for axis in "dhw") for key, default in defaults.items()]
