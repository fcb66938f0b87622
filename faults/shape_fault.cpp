#include "faults/shape_fault.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace nnbench {

void add_shape_faults(std::span<const ShapeFault> faults, const decltype(Kernel::plan)& plan_rightly,
                      Registry& registry) {
    for (const ShapeFault& fault : faults) {
        const auto plan = [=](const Case& problem, const DeviceInfo& device) -> Planned {
            if (fault.when != nullptr && !fault.when(problem)) return unsupported("needs an aligned shape");
            Parameters mistaken = fault.mistake(problem);
            mistaken.insert(problem.parameters.begin(), problem.parameters.end());
            return plan_rightly(make_case(*problem.operation, mistaken, problem.dtype, problem.layout),
                                device);
        };
        registry.faults.push_back({.kernel = {.name = fmt::format("fault.{}", fault.name),
                                              .operations = {fault.operation},
                                              .plan = plan},
                                   .kind = fault.kind,
                                   .description = fault.description});
    }
}

Parameters capped(const Case& problem, const char* key, Index limit) {
    return {{key, fmt::to_string(std::min(problem.size(key), limit))}};
}

}  // namespace nnbench
