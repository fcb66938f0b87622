#include "reports/device_model.hpp"

#include <string>

#include "harness/core/names.hpp"

namespace nnbench {
namespace {

struct ModelName {
    std::string product;
    std::string chip;  ///< Only RADV gives it.
};

/// RADV says "AMD Radeon RX 7900 XTX (RADV NAVI31)" where HIP says "Radeon RX 7900 XTX".
ModelName split_model_name(std::string_view name) {
    // A machine's second card of a model.
    const auto copy = name.rfind(" #");
    if (copy != std::string_view::npos &&
        name.find_first_not_of("0123456789", copy + 2) == std::string_view::npos)
        name = name.substr(0, copy);
    // A merge tells tables of one model apart by their runs' labels.
    if (name.ends_with(']')) name = name.substr(0, name.find(" ["));
    if (name.starts_with("AMD ")) name.remove_prefix(4);
    const auto chip = name.find(" (RADV ");
    if (chip == std::string_view::npos || !name.ends_with(')')) return {lowercase(name), ""};
    return {lowercase(name.substr(0, chip)), std::string(name.substr(chip))};
}

}  // namespace

bool is_same_model(std::string_view first, std::string_view second) {
    const ModelName one = split_model_name(first);
    const ModelName other = split_model_name(second);
    // Many chips are sold as plain "Radeon Graphics".
    return one.product == other.product && (one.chip.empty() || other.chip.empty() || one.chip == other.chip);
}

}  // namespace nnbench
