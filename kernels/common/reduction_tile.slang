// What tiled reductions share: vectors of 16 bytes, and the passes of a split reduction. reduction_tiling.hpp
// chooses the constants.
module reduction_tile;

__exported import kernels.common.element;
__exported import kernels.common.grid;
__exported import kernels.common.reduction;

/// A kernel does the `whole` job, or one of the two passes of a split reduction.
public enum Phase { whole, measure, apply }

[vk::constant_id(0)] const int phaseNumber = 0;
[vk::constant_id(1)] public const int subgroupSize = 32;
[vk::constant_id(2)] public const int threads = 128;
[vk::constant_id(3)] public const int depth = 1;
[vk::constant_id(4)] public const int chunks = 1;

public Phase phase() {
    return Phase(phaseNumber);
}

/// The second pass runs backwards, to start with what the first left in the cache.
public uint tileOf(uint3 workgroup, uint tiles) {
    const uint number = uint(foldedWorkgroup(workgroup));
    return phase() == Phase.apply ? tiles - 1 - number : number;
}

/// A zero that the compiler cannot see: the workgroup's z.
public struct HiddenZero {
    uint zero;

    public __init(uint3 workgroup) { zero = workgroup.z; }

    /// The same 16 bytes, for a pass that follows `result`. Left alone, a compiler widens 16-bit elements once
    /// and keeps the floats, which takes twice the registers.
    public uint4 afresh<T : IElement>(uint4 bits, float result) {
        return T.perVector == 4 ? bits : bits ^ (zero & asuint(result));
    }

    /// A loop's limit. Without a branch between one vector's output and the next, the compiler computes them all
    /// before it stores any, and spills registers.
    public int unforeseen(int limit) { return limit + int(zero); }
}
