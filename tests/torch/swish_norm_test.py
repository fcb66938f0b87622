from crosscheck import check_references

from nnbench.peers import norm


def test_layernorm_swish():
    check_references(
        norm.layernorm_swish, "layernorm-swish rows=5 cols=2|37 eps=1e-5|0.5", kernel="vulkan.generic"
    )


def test_groupnorm_swish():
    check_references(
        norm.groupnorm_swish,
        "groupnorm-swish n=2 c=6 size=5x3 groups=1|3|6 layout=first|last",
        kernel="vulkan.generic",
    )
