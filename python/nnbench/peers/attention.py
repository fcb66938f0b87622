import torch
from torch import Tensor
from torch.nn import functional


def admitted(q: Tensor, k: Tensor, diagonal: int) -> Tensor:
    return torch.ones(q.shape[1], k.shape[1], dtype=torch.bool, device=q.device).tril(diagonal)


def attention(q: Tensor, k: Tensor, v: Tensor, scale: float, diagonal: int, group: int) -> Tensor:
    """It gives no `lse`. Only the top-left mask needs no tensor, and so reaches every fused kernel."""
    needs_mask = diagonal != 0 and diagonal + 1 < k.shape[1]
    return functional.scaled_dot_product_attention(
        q.transpose(1, 2),
        k.transpose(1, 2),
        v.transpose(1, 2),
        attn_mask=admitted(q, k, diagonal) if needs_mask else None,
        is_causal=diagonal == 0,
        scale=scale,
        enable_gqa=group > 1,
    ).transpose(1, 2)
