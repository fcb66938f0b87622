#include <array>

#include <fmt/format.h>

#include "harness/core/registry.hpp"
#include "kernels/common/reduction_launch.hpp"

namespace nnbench {
namespace softmax {
namespace {

using reduction::Budget;

/// The kernels' `ExpSum`.
constexpr Index exp_sum_bytes = 12;
/// Every wave of the second pass reads all of its row's.
constexpr Index most_chunks = 1024;

constexpr auto budgets = std::to_array<Budget>({
    {.threads = 512, .depth = 8},
    {.threads = 256, .depth = 4, .is_split = true},
});

Planned plan_generic(const Case& problem, const DeviceInfo& device) {
    const Index rows = problem.size("rows");
    const std::int32_t lanes = reduction::team_lanes(problem.size("cols"), device);
    return Plan{
        .steps = {reduction::tree_launch(
            {"softmax", "generic", "softmax", problem.dtype}, device, rows, lanes,
            {BufferRef{"x"}, BufferRef{"y"}, rows, problem.size("cols"), lanes,
             static_cast<std::int32_t>(problem.size("log")), static_cast<float>(problem.value("scale"))})}};
}

Planned plan_tiled(const Case& problem, const DeviceInfo& device) {
    using reduction::Phase;
    const Index rows = problem.size("rows");
    const reduction::Tiled tiling = reduction::first_tiling(budgets, [&](const Budget& budget) {
        return reduction::tile_rows(rows, problem.size("cols"), problem.dtype, device, budget);
    });
    if (!tiling) return unsupported(tiling.error());
    if (tiling->chunks > most_chunks)
        return unsupported(fmt::format("a row has more than {} tiles", most_chunks));
    const auto launch = [&](Phase phase) {
        return reduction::tiled_launch(
            {"softmax", "rows", "softmax", problem.dtype}, device, *tiling, phase,
            {{"IS_LOG", problem.size("log")}},
            {BufferRef{"x"}, BufferRef{"y"},
             tiling->is_split ? Argument(workspace()) : Argument(std::int64_t{0}),
             static_cast<std::uint32_t>(tiling->tiles), static_cast<std::uint32_t>(rows),
             static_cast<float>(problem.value("scale"))});
    };
    if (!tiling->is_split) return reduction::tiled_plan(*tiling, {launch(Phase::whole)}, 0);
    return reduction::tiled_plan(*tiling, {launch(Phase::measure), launch(Phase::apply)},
                                 rows * tiling->chunks * exp_sum_bytes);
}

}  // namespace
}  // namespace softmax

void register_kernels_softmax(Registry& registry) {
    for (const Api api : {Api::vulkan, Api::hip}) {
        const auto add = [&](std::string_view name, decltype(Kernel::plan) plan) {
            registry.add({.name = fmt::format("{}.{}", to_string(api), name),
                          .operations = {"softmax"},
                          .api = api,
                          .plan = std::move(plan),
                          .dtypes = every_dtype()});
        };
        add("generic", softmax::plan_generic);
        add("tiled", softmax::plan_tiled);
    }
}

}  // namespace nnbench
