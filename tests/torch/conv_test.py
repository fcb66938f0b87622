import pytest
from crosscheck import check_references

from nnbench.peers import conv


def test_convolutions():
    check_references(
        conv.convolution,
        "conv2d n=2 c=6 k=4 size=9x7 filter=3x2 stride=2x1 pad=2:0x1 dilation=1x2 groups=2 bias=1",
        "conv2d n=1 c=5 k=5 size=6x6 filter=5x5 pad=2 groups=5 layout=last",
        "conv3d n=2 c=3 k=4 size=4x5x6 filter=2x3x1 stride=1x2x3 pad=0:1x1x0 dilation=2x1x1 bias=0|1",
        kernel="vulkan.direct",
    )


def test_a_difference_below_one_step_of_f32_is_found():
    def nearly(**arguments):
        return conv.convolution(**arguments) * (1 + 1e-8)

    with pytest.raises(AssertionError, match="the reference of y differs"):
        check_references(nearly, "conv2d n=1 c=2 k=2 size=4x4 filter=3x3 layout=last", kernel="vulkan.direct")
