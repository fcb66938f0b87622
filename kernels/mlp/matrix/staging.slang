// The workgroup's shared memory, in vectors of 16 bytes, and cooperative matrices to and from it.
module staging;

__exported import kernels.common.shared_matrix;

[vk::constant_id(16)] const int sharedVectors = 1984;

groupshared uint4 staged[sharedVectors];

[ForceInline]
public Shared<uint4> stagedVector(int index) {
    return __getAddress(staged[index]);
}

public extension<T : ICoopElement, let M : int, let N : int, let R : Use> linalg.CoopMat<T, MemoryScope.Subgroup, M, N, R> {
    [ForceInline]
    public static This loadStaged<let order : Order>(int first, int pitch) { return This.loadShared<order>(stagedVector(first), pitch); }

    [ForceInline]
    public void storeStaged<let order : Order>(int first, int pitch) { storeShared<order>(stagedVector(first), pitch); }
}
