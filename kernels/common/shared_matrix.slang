// Cooperative matrices to and from shared memory. They bring in the Vulkan memory model, under which a barrier
// orders only accesses that are marked non-private, and Slang marks none by itself. So a shader with
// such matrices makes its ordinary accesses through these helpers too.
//
// NVIDIA's driver may not unroll a loop over an array of matrices, most often in bf16, and the shader then takes several
// times as long. Where that happens, loops run to a fixed limit, which Slang can unroll and the planner keeps to. Arrays
// have that size too, since lavapipe crashes on an index out of range in dead code.
module shared_matrix;

public typealias Shared<U> = Ptr<U, Access.ReadWrite, AddressSpace.GroupShared>;
public typealias Use = linalg.CoopMatMatrixUse;
public typealias Order = linalg.CoopMatMatrixLayout;

[ForceInline]
public U loadShared<U>(Shared<U> address) {
    const int scope = int(MemoryScope.Workgroup);
    return spirv_asm { result:$$U = OpLoad $address MakePointerVisible|NonPrivatePointer $scope; };
}

[ForceInline]
public void storeShared<U>(Shared<U> address, U value) {
    const int scope = int(MemoryScope.Workgroup);
    spirv_asm { OpStore $address $value MakePointerAvailable|NonPrivatePointer $scope; };
}

public extension<T : ICoopElement, let M : int, let N : int, let R : Use> linalg.CoopMat<T, MemoryScope.Subgroup, M, N, R> {
    /// `stride` counts elements of the array that `first`, as in `__getAddress(tile[i])`, points into.
    [ForceInline]
    public static This loadShared<let order : Order, U>(Shared<U> first, uint stride) {
        const int scope = int(MemoryScope.Workgroup);
        return spirv_asm {
            result:$$This = OpCooperativeMatrixLoadKHR $first $order $stride Aligned|MakePointerVisible|NonPrivatePointer 16 $scope;
        };
    }

    [ForceInline]
    public void storeShared<let order : Order, U>(Shared<U> first, uint stride) {
        const int scope = int(MemoryScope.Workgroup);
        spirv_asm {
            OpCooperativeMatrixStoreKHR $first $this $order $stride Aligned|MakePointerAvailable|NonPrivatePointer 16 $scope;
        };
    }
}
