#include "harness/user/hip_arguments.hpp"

#include <fmt/ranges.h>

namespace nnbench {

HipArguments::HipArguments(const LaunchSettings& settings, const CaseContext& context)
    : settings_(settings), context_(context) {
    using enum ArgumentSetting::Kind;
    for (const auto& [kind, item] : settings.arguments) {
        if (kind == scalar) {
            const Scalar number = parse_scalar(item);
            values_.push_back(evaluate_scalar(number, context.scope));
            // A 64-bit 0 may stand for a null pointer.
            const auto* wide = std::get_if<std::int64_t>(&values_.back());
            types_.push_back({number.type.bits / 8, number.type.kind == NumberKind::real,
                              wide != nullptr && *wide == 0 ? std::nullopt : std::optional(false)});
        } else if (kind == structure) {
            std::string bytes = context.structure(item);
            if (bytes.size() > max_structure_bytes)
                refuse(item.origin, fmt::format("{} has {} bytes, and the limit for a structure is {}",
                                                item.text, bytes.size(), max_structure_bytes));
            types_.push_back({.bytes = std::ssize(bytes)});
            values_.emplace_back(ByValue{std::move(bytes)});
        } else {
            const auto tensor = kind == buffer ? context.buffer(item) : std::nullopt;
            values_.push_back(tensor ? Argument(*tensor) : Argument(std::int64_t{0}));
            types_.push_back({8, false, true});
        }
    }
}

std::string HipArguments::type_assertions(std::string_view entry) const {
    std::string text;
    for (std::size_t index = 0; index < values_.size(); ++index) {
        const auto require = [&](std::string_view test, std::string_view complaint) {
            text += fmt::format(
                "static_assert(nnbench_signature<decltype(&{0})>::count != {1} || "
                "nnbench_signature<decltype(&{0})>::parameter({2}).{3}, \"argument {4} {5}\");\n",
                entry, values_.size(), index, test, index + 1, complaint);
        };
        const auto* buffer = std::get_if<BufferRef>(&values_[index]);
        if (const auto dtype = buffer != nullptr ? context_.dtype_of(*buffer) : std::nullopt) {
            require(fmt::format("may_point_to({})", is_integer(*dtype) ? 0 : size_of(*dtype)),
                    "points to elements of another size, and " + dtype_advice(buffer->name, *dtype));
        }
        if (buffer == nullptr && types_[index].is_pointer == true)
            require("takes_buffer", "is a pointer, and the parameter is not");
        if (types_[index].is_real == true && types_[index].bytes == 8)
            require("takes_double", "is an f64, and the parameter is not");
    }
    return text;
}

void HipArguments::check(std::span<const ParameterType> parameters) const {
    if (parameters.size() != types_.size()) {
        std::vector<std::string> listing;
        for (const ParameterType& parameter : parameters) listing.push_back(parameter.description());
        refuse(settings_.origin,
               fmt::format("the manifest passes {} arguments, and {} takes {}: {}", types_.size(),
                           settings_.entry, parameters.size(), fmt::join(listing, ", ")));
    }
    for (std::size_t index = 0; index < types_.size(); ++index) {
        if (types_[index].agrees_with(parameters[index])) continue;
        const Setting& item = settings_.arguments[index].item;
        refuse(item.origin,
               fmt::format("argument {}, '{}', is {}, and {} takes {} there", index + 1, item.text,
                           types_[index].description(), settings_.entry, parameters[index].description()));
    }
}

}  // namespace nnbench
