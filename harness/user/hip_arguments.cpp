#include "harness/user/hip_arguments.hpp"

#include <fmt/ranges.h>

#include "harness/backends/hip/source.hpp"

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

std::string HipArguments::type_assertions(std::string_view entry, const TypeName& type_name) const {
    const std::string signature = fmt::format("nnbench_signature<decltype(&{})>", entry);
    std::string text;
    for (std::size_t index = 0; index < values_.size(); ++index) {
        const std::string parameter = fmt::format("{}::parameter({})", signature, index);
        const auto require = [&](std::string_view test, std::string_view complaint) {
            text += fmt::format("static_assert({}::count != {} || ({}), \"argument {} {}\");\n", signature,
                                values_.size(), test, index + 1, complaint);
        };
        const auto* buffer = std::get_if<BufferRef>(&values_[index]);
        if (const auto dtype = buffer != nullptr ? context_.dtype_of(*buffer) : std::nullopt) {
            std::string test =
                fmt::format("{}.may_point_to({})", parameter, is_integer(*dtype) ? 0 : size_of(*dtype));
            const auto forbid = [&](std::string_view type) {
                test += fmt::format(" && !{}::points_to<{}>({})", signature, type, index);
            };
            forbid("double");
            for (const DType other : all_dtypes) {
                if (other != *dtype) forbid(type_name(other));
            }
            require(test, "points to elements of another type, and " + dtype_advice(buffer->name, *dtype));
        }
        if (buffer == nullptr && types_[index].is_pointer == true)
            require(parameter + ".takes_buffer", "is a pointer, and the parameter is not");
        if (types_[index].is_real == true && types_[index].bytes == 8)
            require(parameter + ".takes_double", "is an f64, and the parameter is not");
    }
    return text;
}

std::string HipArguments::assertions_for(const Toolkit& toolkit, std::string_view entry) const {
    return hip::signature_assertions(values_, entry) +
           type_assertions(entry, [&](DType dtype) { return toolkit.type_name(dtype); });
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
        const Setting& item = settings_.arguments[index].item;
        const auto* buffer = std::get_if<BufferRef>(&values_[index]);
        const auto dtype = buffer != nullptr ? context_.dtype_of(*buffer) : std::nullopt;
        if (dtype && parameters[index].points_to_other_real_than(*dtype)) {
            refuse(item.origin,
                   fmt::format("argument {} of {} points to {}, and {}", index + 1, settings_.entry,
                               parameters[index].pointee, dtype_advice(buffer->name, *dtype)));
        }
        if (types_[index].agrees_with(parameters[index])) continue;
        refuse(item.origin,
               fmt::format("argument {}, '{}', is {}, and {} takes {} there", index + 1, item.text,
                           types_[index].description(), settings_.entry, parameters[index].description()));
    }
}

}  // namespace nnbench
