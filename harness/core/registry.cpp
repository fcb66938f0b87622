#include "harness/core/registry.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "harness/core/error.hpp"
#include "harness/core/names.hpp"

namespace nnbench {

void Registry::add(Kernel kernel) {
    for (const std::string& name : kernel.operations) {
        for (const Kernel* other : kernels_for(operation(name))) {
            if (other->name == kernel.name)
                throw RequestError(fmt::format("{} already has a kernel named {}", name, kernel.name));
        }
    }
    kernels.push_back(std::move(kernel));
}

const Operation& Registry::operation(std::string_view name) const {
    std::vector<std::string_view> names;
    names.reserve(operations.size());
    for (const auto& known : operations) names.push_back(known->name());
    return *operations[choose("operation", name, names)];
}

std::vector<const Kernel*> Registry::kernels_for(const Operation& wanted) const {
    std::vector<const Kernel*> found;
    for (const Kernel& kernel : kernels) {
        if (std::ranges::contains(kernel.operations, wanted.name())) found.push_back(&kernel);
    }
    return found;
}

}  // namespace nnbench
