# Operations: attention
# Each program takes TILE queries of one head through the keys, with a running maximum and sum for each query.
# The factors are widened to f32, so it uses no tensor cores.
import triton
import triton.language as tl

import nnbench


@triton.jit
def attend(
    q,
    k,
    v,
    o,
    lse,
    heads,
    kv_heads,
    queries,
    keys,
    dim,
    scale,
    diagonal,
    TILE: tl.constexpr,
    DIM: tl.constexpr,
):
    tile, tiles = tl.program_id(0).to(tl.int64), tl.cdiv(queries, TILE)
    sequence, head = tile // tiles // heads, tile // tiles % heads
    query = tile % tiles * TILE + tl.arange(0, TILE)[:, None]
    col = tl.arange(0, DIM)[None, :]
    own, is_own = ((sequence * queries + query) * heads + head) * dim + col, (query < queries) & (col < dim)
    asking = tl.load(q + own, is_own, 0.0).to(tl.float32)

    top = tl.full((TILE, 1), -float("inf"), tl.float32)
    total = tl.zeros((TILE, 1), tl.float32)
    out = tl.zeros((TILE, DIM), tl.float32)
    for start in range(0, keys, TILE):
        key = start + tl.arange(0, TILE)
        offset = ((sequence * keys + key[:, None]) * kv_heads + head // (heads // kv_heads)) * dim + col
        inside = (key[:, None] < keys) & (col < dim)
        answering = tl.load(k + offset, inside, 0.0).to(tl.float32)
        scores = scale * tl.dot(asking, tl.trans(answering), input_precision="ieee")
        scores = tl.where((key[None, :] < keys) & (key[None, :] <= query + diagonal), scores, -float("inf"))
        higher = tl.maximum(top, tl.max(scores, 1, keep_dims=True))
        # A query may have met no key so far.
        base = tl.where(higher == -float("inf"), 0.0, higher)
        weights, rescale = tl.exp(scores - base), tl.exp(top - base)
        values = tl.load(v + offset, inside, 0.0).to(tl.float32)
        out = out * rescale + tl.dot(weights, values, input_precision="ieee")
        total = total * rescale + tl.sum(weights, 1, keep_dims=True)
        top = higher

    total = tl.where(total == 0, 1.0, total)
    tl.store(o + own, out / total, is_own)
    tl.store(lse + (sequence * heads + head) * queries + query, top + tl.log(total), query < queries)


@nnbench.kernel("attention", name="starter", dtypes=["f16", "bf16", "f32"], when="dim <= 256")
def launch(q, k, v, o, lse, batch, heads, kv_heads, queries, keys, dim, scale: float, diagonal):
    padded_dim = max(triton.next_power_of_2(dim), 16)
    grid = (batch * heads * triton.cdiv(queries, 32),)
    attend[grid](
        q, k, v, o, lse, heads, kv_heads, queries, keys, dim, scale, diagonal, 32, padded_dim, num_stages=1
    )
