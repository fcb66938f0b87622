import math

import torch
from crosscheck import check_references
from torch.nn.attention.bias import causal_lower_right, causal_upper_left

from nnbench.peers import attention

CASES = [
    "batch=2 heads=6 kv_heads=2 queries=5|9|13 keys=9 dim=7 causal=none|top-left|bottom-right",
    "batch=1 heads=2 queries=131 keys=300 dim=16 scale=0.3 causal=bottom-right",
]


def with_lse(q, k, v, causal, scale, diagonal, group):
    """The mask is PyTorch's own, so that the peer's and the reference's corners are both checked."""
    queries, keys = q.shape[1], k.shape[1]
    masks = {"top-left": causal_upper_left, "bottom-right": causal_lower_right}
    mask = masks[causal](queries, keys)._materialize() if causal in masks else torch.tensor(True)
    assert scale in (0.3, 1 / math.sqrt(q.shape[3]))
    scores = scale * torch.einsum("bihd,bjhd->bhij", q, k.repeat_interleave(q.shape[2] // k.shape[2], dim=2))
    return {
        "o": attention.attention(q, k, v, scale, diagonal, group),
        "lse": scores.masked_fill(~mask, -math.inf).logsumexp(dim=3),
    }


def test_attention():
    check_references(with_lse, *(f"attention {keys}" for keys in CASES), kernel="vulkan.generic")
