#include <utility>

#include <fmt/format.h>

#include "kernels/common/hopper.hpp"
#include "kernels/common/programs.hpp"
#include "kernels/matmul/hip/wgmma_tiling.hpp"
#include "kernels/matmul/launch.hpp"

namespace nnbench::matmul {
namespace {

/// Tensor copies need aligned rows, and wgmma transposes only 16-bit factors.
bool needs_packing(const Operand& operand, DType dtype) {
    return operand.pitch() * size_of(dtype) % 16 != 0 || (!operand.is_k_major && size_of(dtype) != 2);
}

/// Of a tensor [slabs, rows, columns], whose rows lie `pitch` elements apart.
TensorMap matrices_map(BufferRef buffer, DType dtype, std::array<Index, 3> columns_rows_slabs, Index pitch,
                       Index box_bytes, Index box_rows) {
    const Index row_bytes = pitch * size_of(dtype);
    return {.buffer = std::move(buffer),
            .dtype = dtype,
            .shape = {columns_rows_slabs.begin(), columns_rows_slabs.end()},
            .stride_bytes = {row_bytes, row_bytes * columns_rows_slabs[1]},
            .box = {box_bytes / size_of(dtype), box_rows, 1},
            .swizzle_bytes = static_cast<int>(box_bytes)};
}

class WgmmaPlanner {
public:
    WgmmaPlanner(const WgmmaProblem& problem, Precision precision, const WgmmaTiling& tiling,
                 const DeviceInfo& device)
        : shape_(problem.shape),
          dtype_(problem.dtype),
          tiling_(tiling),
          device_(device),
          plan_{.promise = {.accumulate = precision}} {}

    Plan make() && {
        // `finish_launch` finds the partial sums at the start of the workspace.
        if (tiling_.splits > 1) reserve(tiling_.splits * shape_.outputs() * size_of(DType::f32));
        TensorMap a = factor_map("a", shape_.a(), tiling_.a_lines, tiling_.sharing == Sharing::a);
        TensorMap b = factor_map("b", shape_.b(), tiling_.columns, tiling_.sharing == Sharing::b);
        const bool follows_pack = !plan_.steps.empty();
        plan_.steps.emplace_back(
            Launch{.program = program(follows_pack),
                   .arguments = {std::move(a), std::move(b), output(), bias_argument(shape_)},
                   .grid = {tiling_.workgroups, 1, 1},
                   .workgroup = {128 * (tiling_.consumers + 1), 1, 1},
                   .cluster = {tiling_.cluster(), 1, 1},
                   .dynamic_shared_bytes = tiling_.shared_bytes,
                   .overlaps_previous = follows_pack});
        if (tiling_.splits > 1) {
            Launch finish = finish_launch(shape_, dtype_, tiling_.splits, device_);
            finish.overlaps_previous = true;
            plan_.steps.emplace_back(std::move(finish));
        }
        describe(follows_pack);
        return std::move(plan_);
    }

private:
    BufferRef reserve(Index bytes) {
        return workspace(std::exchange(plan_.workspace_bytes, plan_.workspace_bytes + round_up(bytes, 256)));
    }

    [[nodiscard]] bool is_k_major(const Operand& operand) const {
        return operand.is_k_major || needs_packing(operand, dtype_);
    }

    /// Adds the launch that packs the factor, if it needs one.
    TensorMap factor_map(const char* name, const Operand& operand, Index lines, bool is_shared) {
        BufferRef buffer{name};
        Index pitch = operand.pitch();
        if (needs_packing(operand, dtype_)) {
            pitch = round_up(operand.terms, 16 / size_of(dtype_));
            buffer = reserve(shape_.batch * operand.lines * pitch * size_of(dtype_));
            plan_.steps.emplace_back(
                Launch{.program = hip_program("kernels/matmul/hip/pack.hip", "pack", dtype_),
                       .arguments = {BufferRef{name}, buffer, shape_.batch, operand.lines, operand.terms,
                                     pitch, std::int32_t{operand.is_k_major}},
                       .grid = folded_grid(
                           shape_.batch * ceil_div(operand.lines, 32) * ceil_div(operand.terms, 32), device_),
                       .workgroup = {256, 1, 1}});
        }
        const Index halves = is_shared ? 2 : 1;
        TensorMap map = is_k_major(operand)
                            ? matrices_map(buffer, dtype_, {operand.terms, operand.lines, shape_.batch},
                                           pitch, 128, lines / halves)
                            : matrices_map(buffer, dtype_, {operand.lines, operand.terms, shape_.batch},
                                           pitch, 128, 64 / halves);
        map.rounds_to_tf32 = plan_.promise.accumulate == Precision::tf32;
        return map;
    }

    [[nodiscard]] Argument output() const {
        BufferRef buffer = tiling_.splits > 1 ? workspace() : BufferRef{"c"};
        if (!tiling_.stores_by_copies) return buffer;
        return matrices_map(buffer, tiling_.output_dtype(dtype_),
                            {shape_.n, shape_.m, shape_.batch * tiling_.splits}, shape_.n,
                            tiling_.store_bytes, 16);
    }

    [[nodiscard]] Program program(bool follows_pack) const {
        return hip_program("kernels/matmul/hip/wgmma.hip", "wgmma", dtype_,
                           {{"BATCH", shape_.batch},
                            {"M", shape_.m},
                            {"N", shape_.n},
                            {"K", shape_.k},
                            {"A_IS_K_MAJOR", is_k_major(shape_.a())},
                            {"B_IS_K_MAJOR", is_k_major(shape_.b())},
                            {"HAS_BIAS", shape_.bias},
                            {"ACTIVATION", std::to_underlying(shape_.activation)},
                            {"FOLLOWS_PACK", follows_pack},
                            {"CONSUMERS", tiling_.consumers},
                            {"BLOCKS", tiling_.blocks},
                            {"COLUMNS", tiling_.columns},
                            {"SHARES_A", tiling_.sharing == Sharing::a},
                            {"SHARES_B", tiling_.sharing == Sharing::b},
                            {"SPLITS", tiling_.splits},
                            {"A_LINES", tiling_.a_lines},
                            {"CHUNKS", tiling_.chunks},
                            {"STAGES", tiling_.stages},
                            {"STORE_BYTES", tiling_.store_bytes},
                            {"STORES_BY_COPIES", tiling_.stores_by_copies},
                            {"SHARED_BYTES", tiling_.shared_bytes}});
    }

    void describe(bool follows_pack) {
        std::vector<std::string>& variants = plan_.variants;
        plan_.note = fmt::format("{}x{} tiles, {} stages", tiling_.rows(), tiling_.columns, tiling_.stages);
        if (tiling_.sharing != Sharing::none) {
            variants.emplace_back(tiling_.sharing == Sharing::a ? "a multicast" : "b multicast");
            plan_.note += ", " + variants.back();
        }
        if (tiling_.splits > 1) {
            variants.emplace_back("split reduction");
            plan_.note += fmt::format(", {} splits", tiling_.splits);
        }
        variants.push_back(fmt::format("tiles of {} rows", tiling_.rows()));
        variants.emplace_back(tiling_.stores_by_copies ? "tensor stores" : "element stores");
        if (tiling_.chunks > 1) variants.emplace_back("long steps");
        if (follows_pack) variants.emplace_back("packed factor");
        if (!is_k_major(shape_.a())) variants.emplace_back("transposed a");
        if (!is_k_major(shape_.b())) variants.emplace_back("transposed b");
    }

    Shape shape_;
    DType dtype_;
    WgmmaTiling tiling_;
    const DeviceInfo& device_;
    Plan plan_;
};

}  // namespace

Planned plan_wgmma(Precision precision, int rank, const WgmmaProblem& problem, const DeviceInfo& device) {
    if (!is_hopper(device)) return unsupported(not_hopper);
    WgmmaProblem packed = problem;
    if (!suits_tiles(packed.shape)) return unsupported(too_large_for_tiles);
    if (rank > 0 &&
        static_cast<double>(problem.shape.outputs()) * static_cast<double>(problem.shape.k) < 0x1p23)
        return unsupported("too little work for a further configuration to matter");
    if (needs_packing(packed.shape.a(), problem.dtype)) packed.shape.a_order = Order::row;
    if (needs_packing(packed.shape.b(), problem.dtype)) packed.shape.b_order = Order::column;
    const std::vector<WgmmaTiling> ranked = wgmma_tilings(packed, device);
    if (rank >= std::ssize(ranked))
        return unsupported(rank == 0 ? too_large_for_tiles : "no further configuration fits");
    Plan plan = WgmmaPlanner(problem, precision, ranked[rank], device).make();
    // The later ranks are the same code.
    if (rank > 0) plan.variants.clear();
    return plan;
}

}  // namespace nnbench::matmul
