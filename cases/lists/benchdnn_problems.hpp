#pragma once

#include <expected>
#include <functional>

#include "cases/lists/benchdnn_options.hpp"
#include "cases/lists/builder.hpp"

namespace nnbench {

/// Adds what one combination of the options makes of a descriptor, or gives the reason why nnbench cannot run
/// it.
using BenchdnnReader = std::function<std::expected<void, std::string>(
    const BenchdnnVariant& variant, const std::string& origin, CaseListBuilder& list)>;

/// The driver `has_benchdnn_reader`. Throws RequestError if the descriptor is not one of its own.
BenchdnnReader benchdnn_reader(std::string_view driver, std::string_view descriptor);

}  // namespace nnbench
