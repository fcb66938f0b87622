"""SGD and AdamW are PyTorch's fused steps where those take the tensors' dtypes, and formulas elsewhere."""

import torch
from torch import Tensor

from nnbench.peers.tensors import at_least_f32


def can_fuse(*tensors: Tensor) -> bool:
    """`torch.compile` is given the formula, which it fuses itself."""
    # On a CPU, the fused SGD of PyTorch 2.13 leaves some bf16 weights as they were.
    if tensors[0].is_cpu and tensors[0].element_size() == 2:
        return False
    return len({tensor.dtype for tensor in tensors}) == 1 and not torch.compiler.is_compiling()


def scaled(g: Tensor, grad_scale: float) -> Tensor:
    return g if grad_scale == 1 else at_least_f32(g) * grad_scale


def descend(w: Tensor, direction: Tensor, lr: float, decay: float) -> None:
    direction = at_least_f32(direction)
    w.copy_(torch.add(w, direction.add(w, alpha=decay) if decay else direction, alpha=-lr))


def sgd(w: Tensor, g: Tensor, lr: float, decay: float, grad_scale: float) -> None:
    g = scaled(g, grad_scale)
    if not can_fuse(w, g):
        return descend(w, g, lr, decay)
    w.grad = g
    torch.optim.SGD([w], lr=lr, weight_decay=decay, fused=True).step()


def adam(
    w: Tensor,
    g: Tensor,
    m: Tensor,
    v: Tensor,
    lr: float,
    beta1: float,
    beta2: float,
    eps: float,
    decay: float,
    step: int,
    grad_scale: float,
) -> None:
    g = scaled(g, grad_scale)
    if not can_fuse(w, g, m, v):
        g = at_least_f32(g)
        m.mul_(beta1).add_(g, alpha=1 - beta1)
        v.mul_(beta2).addcmul_(g, g, value=1 - beta2)
        return descend(w, m / (1 - beta1**step) / (torch.sqrt(v / (1 - beta2**step)) + eps), lr, decay)
    optimizer = torch.optim.AdamW([w], lr, (beta1, beta2), eps, decay, fused=True, capturable=w.is_cuda)
    steps_taken = torch.full((), step - 1, dtype=torch.float32, device=w.device)
    optimizer.state[w] = {"step": steps_taken, "exp_avg": m, "exp_avg_sq": v}
    w.grad = g
    optimizer.step()


def lion(
    w: Tensor, g: Tensor, m: Tensor, lr: float, beta1: float, beta2: float, decay: float, grad_scale: float
) -> None:
    g = at_least_f32(scaled(g, grad_scale))
    direction = torch.sign(beta1 * m + (1 - beta1) * g)
    m.mul_(beta2).add_(g, alpha=1 - beta2)
    descend(w, direction, lr, decay)
