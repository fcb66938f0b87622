// The shader's side of `folded_grid`.
module grid;

/// The workgroup's number in a folded grid, from SV_GroupID. It may lie past the last one wanted.
public int64_t foldedWorkgroup(uint3 group) {
    return int64_t(group.y) * WorkgroupCount().x + group.x;
}
