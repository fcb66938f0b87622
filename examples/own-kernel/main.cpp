// The whole nnbench command, with one more kernel.
#include <cstdint>
#include <iterator>
#include <string>
#include <utility>

#include <sgd_f16.h>
#include <sgd_f32.h>

#include "harness/cli/command_line.hpp"
#include "kernels/common/programs.hpp"

namespace {

using namespace nnbench;

Planned plan_sgd(const Case& problem, const DeviceInfo& device) {
    const std::uint32_t threads = 8 * device.subgroup_size;
    if (std::cmp_greater(threads, device.max_workgroup_size))
        return unsupported("needs eight subgroups in a workgroup");

    const std::string code = problem.dtype == DType::f16
                                 ? std::string(std::begin(sgd_f16), std::end(sgd_f16))
                                 : std::string(std::begin(sgd_f32), std::end(sgd_f32));
    const auto real = [&](const char* key) { return static_cast<float>(problem.value(key)); };
    const Index count = problem.size("count");
    const Launch launch{
        .program = {.name = "sgd.slang", .code = code, .constants = {threads}},
        .arguments = {BufferRef{"w"}, BufferRef{"g"}, count, real("lr"), real("decay"), real("grad_scale")},
        .grid = folded_grid(ceil_div(count, threads), device)};
    return Plan{.steps = {launch}, .promise = {.accumulate = Precision::f32, .deterministic = true}};
}

}  // namespace

int main(int argc, char** argv) {
    Registry registry = builtin_registry();
    registry.add({.name = "user.own-sgd", .operations = {"sgd"}, .api = Api::vulkan, .plan = plan_sgd});
    return run_command_line(argc, argv, std::move(registry));
}
