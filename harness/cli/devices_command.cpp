#include <iostream>

#include <fmt/ranges.h>

#include "harness/cli/commands.hpp"
#include "reports/console.hpp"

namespace nnbench {
namespace {

void print_adapter(const DeviceInfo& info) {
    const std::string indent(12, ' ');
    print_wrapped(std::cout, fmt::format("    {:<8}", to_string(info.api)),
                  fmt::format("{} {}", info.driver, info.architecture));
    print_wrapped(
        std::cout, indent,
        fmt::format("{} compute units, subgroups of {}, {} KiB of shared memory, {:.1f} GiB of memory",
                    info.compute_units, info.subgroup_size, info.shared_memory_bytes >> 10,
                    static_cast<double>(info.memory_bytes) / (1 << 30)));
    std::vector<std::string> shapes;
    for (const MatrixShape& shape : info.matrix_shapes) {
        if (shape.accumulator == DType::f32)
            shapes.push_back(fmt::format("{}x{}x{} {}", shape.m, shape.n, shape.k, to_string(shape.factors)));
    }
    if (!shapes.empty())
        print_wrapped(std::cout, indent, fmt::format("cooperative matrices: {}", fmt::join(shapes, ", ")));
    if (!info.features.empty())
        print_wrapped(std::cout, indent, fmt::format("features: {}", fmt::join(info.features, ", ")));
}

}  // namespace

int show_devices() {
    const Machine machine = find_devices();
    for (const Device& device : machine.devices) {
        std::cout << fmt::format("{}: {} ({})\n", device.index, device.name, device.is_cpu() ? "CPU" : "GPU");
        for (const Adapter& adapter : device.adapters) print_adapter(adapter.info);
    }
    for (const std::string& absence : machine.absences) std::cout << absence << '\n';
    if (!machine.devices.empty()) return 0;
    std::cerr << "nnbench: no device was found\n";
    return 2;
}

}  // namespace nnbench
