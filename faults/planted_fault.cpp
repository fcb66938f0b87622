#include "faults/planted_fault.hpp"

#include <functional>

#include <fmt/format.h>

namespace nnbench {

Fault FaultyShader::with(std::string_view prefix, const PlantedFault& fault, Index number) const {
    return {.kernel = {.name = fmt::format("fault.{}-{}", prefix, fault.name),
                       .operations = {fault.operation},
                       .plan = std::bind_front(plan, number),
                       .dtypes = fault.only_dtype ? std::vector{*fault.only_dtype} : dtypes},
            .kind = fault.kind,
            .description = fault.description};
}

void FaultyShader::add_all(std::string_view prefix, std::span<const PlantedFault> faults,
                           Registry& registry) const {
    Index number = 0;
    for (const PlantedFault& fault : faults) registry.faults.push_back(with(prefix, fault, ++number));
}

}  // namespace nnbench
