#include <algorithm>
#include <bit>

#include <fmt/ranges.h>

#include "harness/user/launches.hpp"
#include "harness/user/shader_limits.hpp"

namespace nnbench {
namespace {

std::string origin_of(std::span<const Setting> list, std::string_view key, const LaunchSettings& settings) {
    return list.empty() ? fmt::format("{}: {}", settings.origin, key) : list.front().origin;
}

/// Either sign of integer will do, since the value is held to the range of the shader's own type.
Argument evaluate_as(const Setting& item, const ScalarType& declared, std::string_view what,
                     const Scope& scope) {
    const Scalar scalar = parse_scalar(item);
    if (declared.bits < 32)
        refuse(item.origin,
               fmt::format("{} is {}, and a manifest passes 32 or 64 bits", what, declared.name()));
    const auto is_real = [](const ScalarType& type) { return type.kind == NumberKind::real; };
    if (scalar.type.bits != declared.bits || is_real(scalar.type) != is_real(declared)) {
        refuse(item.origin, fmt::format("'{}' is {}, and {} is {}; check the order, or write \"{}:{}\"",
                                        item.text, scalar.type.name(), what, declared.name(), declared.name(),
                                        scalar.expression.text));
    }
    return evaluate_scalar({declared, scalar.expression}, scope);
}

/// The first buffers are bindings. The rest go to the pointers among the push constants.
std::vector<BufferRef> match_bindings(const LaunchSettings& settings, const Shader& shader,
                                      const DeviceInfo& device) {
    Index needed = 0;
    Index declared = 0;
    std::vector<std::string> listing;
    for (const ShaderBinding& binding : shader.bindings) {
        const std::string label = fmt::format("'{}' at binding {}", binding.name, binding.number);
        if (binding.is_used && binding.set != 0)
            refuse(settings.origin,
                   fmt::format("the shader has {} of set {}, and only set 0 is bound", label, binding.set));
        if (binding.is_used && !binding.other_kind.empty()) {
            refuse(settings.origin,
                   fmt::format("the shader's {} is {}; buffers are bound as storage buffers, and "
                               "scalars as push constants",
                               label, binding.other_kind));
        }
        if (binding.set != 0) continue;
        declared = std::max(declared, Index{binding.number} + 1);
        if (binding.is_used) needed = std::max(needed, Index{binding.number} + 1);
        listing.push_back(label);
    }
    Index pointers = 0;
    for (const PushField& field : shader.push_fields) {
        if (!field.is_pointer) continue;
        ++pointers;
        listing.push_back(fmt::format("the pointer '{}'", field.name));
    }

    const Index given = std::ssize(settings.buffers);
    const Index read_pointers = shader.reads_push_constants ? pointers : 0;
    if (given < needed + read_pointers || given > declared + pointers) {
        refuse(origin_of(settings.buffers, "buffers", settings),
               fmt::format("the manifest lists {}, and the shader's bindings take {}: {}", given,
                           declared + pointers,
                           listing.empty() ? "it has none" : fmt::to_string(fmt::join(listing, ", "))));
    }
    if (needed > device.max_bindings) {
        refuse(settings.origin, fmt::format("the shader has {} bindings, and the limit of {} is {}", needed,
                                            device.name, device.max_bindings));
    }
    std::vector<BufferRef> bindings;
    for (const Setting& buffer : std::span(settings.buffers).first(needed)) bindings.push_back({buffer.text});
    return bindings;
}

std::vector<Argument> match_push_constants(const LaunchSettings& settings, const Shader& shader,
                                           const Scope& scope) {
    if (!shader.reads_push_constants && !shader.push_fields.empty()) return {};
    std::vector<std::string> numbers;
    for (const PushField& field : shader.push_fields) {
        if (!field.is_pointer) numbers.push_back(fmt::format("{}:{}", field.type.name(), field.name));
    }
    if (numbers.size() != settings.scalars.size()) {
        refuse(origin_of(settings.scalars, "scalars", settings),
               fmt::format("the manifest lists {}, and the shader's push constants take {}: [{}]",
                           settings.scalars.size(), numbers.size(), fmt::join(numbers, ", ")));
    }

    std::vector<Argument> arguments;
    auto scalar = settings.scalars.begin();
    auto buffer = settings.buffers.end() - (std::ssize(shader.push_fields) - std::ssize(numbers));
    Index end = 0;
    for (const PushField& field : shader.push_fields) {
        // Arguments are packed, so the gaps in the shader's layout are filled with words.
        for (; end < field.offset; end += 4) arguments.emplace_back(std::uint32_t{0});
        const std::string what = fmt::format("the push constant '{}' at offset {}", field.name, field.offset);
        arguments.push_back(field.is_pointer ? BufferRef{(buffer++)->text}
                                             : evaluate_as(*scalar++, field.type, what, scope));
        end += field.type.bits / 8;
    }
    return arguments;
}

std::vector<std::uint32_t> match_constants(const LaunchSettings& settings, const Shader& shader,
                                           const Scope& scope) {
    std::vector<std::uint32_t> words;
    for (const Setting& item : settings.constants) {
        const auto slot = static_cast<std::uint32_t>(words.size());
        const auto found = shader.constants.lower_bound(slot);
        if (found == shader.constants.end())
            refuse(item.origin, fmt::format("'{}' is for specialization constant {}, which the shader lacks",
                                            item.text, slot));
        if (found->first != slot) {
            words.push_back(0);  // Vulkan ignores the value for a number that the shader skips.
            continue;
        }
        const auto& [name, type] = found->second;
        const std::string what = fmt::format("specialization constant {} ('{}')", slot, name);
        if (type.bits != 32)
            refuse(item.origin, fmt::format("{} is {}, and must have 32 bits", what, type.name()));
        const auto append = [&]<typename Value>(const Value& value) {
            if constexpr (sizeof(Value) == 4) words.push_back(std::bit_cast<std::uint32_t>(value));
        };
        std::visit(append, evaluate_as(item, type, what, scope));
    }
    return words;
}

}  // namespace

Launch vulkan_launch(const LaunchSettings& settings, const Shader& shader, const std::string& source_name,
                     const Scope& scope, const DeviceInfo& device) {
    Launch launch{.program = {.name = source_name,
                              .code = shader.code,
                              .entry = shader.entry,
                              .constants = match_constants(settings, shader, scope)}};
    if (const auto complaint = exceeded_shader_limit(shader, launch.program.constants, device))
        refuse(settings.origin, fmt::format("{} {}", source_name, *complaint));
    launch.bindings = match_bindings(settings, shader, device);
    launch.arguments = match_push_constants(settings, shader, scope);

    const auto shape = workgroup_shape(shader, launch.program.constants);
    if (!shape) return launch;
    if (const auto stated = evaluate_axes(settings.workgroup, scope);
        !settings.workgroup.empty() && stated != *shape) {
        refuse(settings.workgroup.front().origin,
               fmt::format("the manifest says {}, and the shader has {}", fmt::join(stated, "x"),
                           fmt::join(*shape, "x")));
    }
    // Cooperative matrices are defined only in full subgroups.
    launch.full_subgroups = !shader.module.all(spv::Op::OpTypeCooperativeMatrixKHR).empty();
    return launch;
}

}  // namespace nnbench
