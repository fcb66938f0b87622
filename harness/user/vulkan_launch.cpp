#include <algorithm>
#include <cstring>

#include <fmt/ranges.h>

#include "harness/core/files.hpp"
#include "harness/io/includes.hpp"
#include "harness/user/launches.hpp"
#include "harness/user/shader_limits.hpp"

namespace nnbench {
namespace {

/// The most that any device asks of a binding's offset.
constexpr Index binding_alignment = 256;

std::string origin_of(std::span<const Setting> list, std::string_view key, const LaunchSettings& settings) {
    return list.empty() ? fmt::format("{}: {}", settings.origin, key) : list.front().origin;
}

std::string_view shader_type_name(SourceKind kind, DType dtype) {
    if (kind != SourceKind::glsl) return format_of(dtype).source_type;
    switch (dtype) {
        case DType::f16:
            return "float16_t";
        case DType::bf16:
            return "bfloat16_t";
        case DType::f32:
        case DType::i32:
        case DType::i64:
        case DType::boolean:
            return format_of(dtype).source_type;
    }
    std::unreachable();
}

/// Either sign of integer will do, since the value is held to the range of the shader's own type. A shader
/// holds a bool in 32 bits.
Argument evaluate_as(const Setting& item, const ScalarType& declared, std::string_view what,
                     const Scope& scope) {
    const Scalar scalar = parse_scalar(item);
    const auto is_real = [](const ScalarType& type) { return type.kind == NumberKind::real; };
    const Index bits = item.text.starts_with("bool:") ? declared.bits : scalar.type.bits;
    if (bits != declared.bits || is_real(scalar.type) != is_real(declared)) {
        refuse(item.origin, fmt::format("'{}' is {}, and {} is {}; check the order, or write \"{}:{}\"",
                                        item.text, scalar.type.name(), what, declared.name(), declared.name(),
                                        scalar.expression.text));
    }
    return evaluate_scalar({declared, scalar.expression}, scope);
}

std::vector<std::string> number_fields(std::span<const BlockField> fields) {
    std::vector<std::string> numbers;
    for (const BlockField& field : fields) {
        if (!field.is_pointer()) numbers.push_back(fmt::format("{}:{}", field.type.name(), field.name));
    }
    return numbers;
}

template <typename Word>
Word word_at(std::string_view bytes, Index offset) {
    Word word = 0;
    std::memcpy(&word, bytes.data() + offset, sizeof word);
    return word;
}

/// Matches one launch to its shader.
class ShaderMatch {
public:
    ShaderMatch(const LaunchSettings& settings, const Shader& shader, const CaseContext& context)
        : settings_(settings),
          shader_(shader),
          context_(context),
          scalars_(settings.arguments_of(ArgumentSetting::Kind::scalar)) {
        for (const ArgumentSetting& argument : settings.arguments) {
            if (argument.kind == ArgumentSetting::Kind::scalar) continue;
            items_.push_back(argument.item);
            buffers_.push_back(argument.kind == ArgumentSetting::Kind::null ? std::nullopt
                                                                            : context.buffer(argument.item));
        }
    }

    /// Vulkan ignores a constant that the shader lacks, and a compiler may remove one that is not used.
    [[nodiscard]] SpecializationConstants constants() const {
        SpecializationConstants words;
        for (const auto& [id, item] : settings_.constants) {
            const auto found = shader_.constants.find(id);
            if (found == shader_.constants.end()) {
                static_cast<void>(context_.scope.real(parse_scalar(item).expression));
                continue;
            }
            const auto& [name, type] = found->second;
            const std::string what = fmt::format("specialization constant {} ('{}')", id, name);
            if (type.bits != 32)
                refuse(item.origin, fmt::format("{} is {}, and must have 32 bits", what, type.name()));
            words[id] =
                word_at<std::uint32_t>(bytes_of_scalar(evaluate_as(item, type, what, context_.scope)), 0);
        }
        return words;
    }

    /// The first buffers are bindings. The rest go to the pointers among the push constants.
    void bind(Launch& launch) const {
        for (Index number = 0, needed = count_bindings(); number < needed; ++number) {
            const Setting& item = items_[number];
            const auto is_it = [&](const ShaderBinding& binding) {
                return binding.number == number && binding.is_used;
            };
            const auto used = std::ranges::find_if(shader_.bindings, is_it);
            if (!buffers_[number] && used != shader_.bindings.end())
                refuse(item.origin, fmt::format("the shader uses binding {}, which cannot be null", number));
            BufferRef buffer =
                buffers_[number].value_or(BufferRef{.name = "null", .contents = std::string(4, '\0')});
            if (buffer.offset % binding_alignment != 0)
                refuse(item.origin,
                       fmt::format("a binding's offset must be a multiple of {}, and '{}' has {}",
                                   binding_alignment, item.text, buffer.offset));
            if (used != shader_.bindings.end()) {
                if (used->is_uniform) launch.uniform_bindings.insert(used->number);
                lay_out(buffer, *used, item);
                // Blocks of several types may alias one binding.
                if (std::ranges::count_if(shader_.bindings, is_it) == 1)
                    check_dtype(buffer, used->type, label(*used), item);
            }
            launch.bindings.push_back(std::move(buffer));
        }
    }

    [[nodiscard]] std::vector<Argument> push_constants() const {
        const std::vector<BlockField>& fields = shader_.push_fields;
        if (!shader_.reads_push_constants && (!fields.empty() || shader_.is_stripped())) return {};
        const std::vector<std::string> numbers = number_fields(fields);
        if (numbers.size() != scalars_.size()) {
            refuse(origin_of(scalars_, "scalars", settings_),
                   fmt::format("the manifest lists {}, and the shader's push constants take {}: [{}]",
                               scalars_.size(), numbers.size(), fmt::join(numbers, ", ")));
        }

        std::vector<Argument> arguments;
        auto scalar = scalars_.begin();
        std::size_t pointer = buffers_.size() - (fields.size() - numbers.size());
        Index end = 0;
        for (const BlockField& field : fields) {
            // Arguments are packed, so the gaps in the shader's layout are filled with words.
            for (; end < field.offset; end += 4) arguments.emplace_back(std::uint32_t{0});
            end += field.type.bits / 8;
            const std::string what =
                fmt::format("the push constant '{}' at offset {}", field.name, field.offset);
            if (field.is_pointer()) {
                const std::optional<BufferRef>& buffer = buffers_[pointer];
                if (buffer)
                    check_dtype(*buffer, field.pointee, fmt::format("pointer '{}'", field.name),
                                items_[pointer]);
                arguments.push_back(buffer ? Argument(*buffer) : Argument(std::int64_t{0}));
                ++pointer;
                continue;
            }
            if (field.type.bits < 32)
                refuse(scalar->origin,
                       fmt::format("{} is {}, and must have 32 or 64 bits", what, field.type.name()));
            arguments.push_back(evaluate_as(*scalar++, field.type, what, context_.scope));
            if (const auto* real = std::get_if<ByValue>(&arguments.back()))
                arguments.back() = word_at<std::int64_t>(real->bytes, 0);
        }
        return arguments;
    }

private:
    static std::string label(const ShaderBinding& binding) {
        // An optimiser strips the names.
        const std::string name = binding.name.empty() ? "resource" : fmt::format("'{}'", binding.name);
        return fmt::format("{} at binding {}", name, binding.number);
    }

    /// Up to the last one that is used.
    [[nodiscard]] Index count_bindings() const {
        Index needed = 0;
        Index declared = 0;
        std::vector<std::string> listing;
        std::vector<ShaderBinding> in_order = shader_.bindings;
        std::ranges::stable_sort(in_order, {}, &ShaderBinding::number);
        for (const ShaderBinding& binding : in_order) {
            if (binding.is_used && !binding.other_kind.empty()) {
                refuse(settings_.origin,
                       fmt::format("the shader's {} is {}, and a manifest binds single buffers",
                                   label(binding), binding.other_kind));
            }
            declared = std::max(declared, Index{binding.number} + 1);
            if (binding.is_used) needed = std::max(needed, Index{binding.number} + 1);
            listing.push_back(label(binding));
        }
        Index pointers = 0;
        for (const BlockField& field : shader_.push_fields) {
            if (!field.is_pointer()) continue;
            ++pointers;
            listing.push_back(fmt::format("the pointer '{}'", field.name));
        }

        const Index given = std::ssize(buffers_);
        const Index read_pointers = shader_.reads_push_constants ? pointers : 0;
        if (given < needed + read_pointers || (given > declared + pointers && !shader_.is_stripped())) {
            refuse(origin_of(items_, "buffers", settings_),
                   fmt::format("the manifest lists {}, and the shader's bindings take {}: {}", given,
                               declared + pointers,
                               listing.empty() ? "it has none" : fmt::to_string(fmt::join(listing, ", "))));
        }
        if (needed > context_.device.max_bindings) {
            refuse(settings_.origin, fmt::format("the shader has {} bindings, and the limit of {} is {}",
                                                 needed, context_.device.name, context_.device.max_bindings));
        }
        return needed;
    }

    /// Puts a [buffer]'s values where the shader's block has its members.
    void lay_out(BufferRef& buffer, const ShaderBinding& binding, const Setting& item) const {
        const auto values = context_.manifest.small_buffers.find(buffer.name);
        const bool is_small = values != context_.manifest.small_buffers.end();
        const auto fields = is_small ? shader_.fields_of(binding.type) : std::nullopt;
        if (!fields && binding.is_uniform) {
            refuse(item.origin,
                   fmt::format("the shader's {} is a uniform buffer, which takes a [buffer.NAME] and "
                               "holds no matrix; it is given '{}'",
                               label(binding), item.text));
        }
        if (!fields) return;
        if (fields->size() != values->second.size()) {
            refuse(values->second.front().origin,
                   fmt::format("the manifest lists {}, and the shader's {} takes {}: [{}]",
                               values->second.size(), label(binding), fields->size(),
                               fmt::join(number_fields(*fields), ", ")));
        }
        buffer.contents.assign(fields->back().offset + fields->back().type.bits / 8, '\0');
        for (std::size_t index = 0; index < fields->size(); ++index) {
            const BlockField& field = (*fields)[index];
            const std::string what = fmt::format("'{}' of the shader's {}", field.name, label(binding));
            const std::string bytes =
                bytes_of_scalar(evaluate_as(values->second[index], field.type, what, context_.scope));
            buffer.contents.replace(field.offset, bytes.size(), bytes);
        }
    }

    void check_dtype(const BufferRef& buffer, SpirvId type, const std::string& what,
                     const Setting& item) const {
        const auto held = context_.dtype_of(buffer);
        const auto taken = held ? shader_.element_format(type) : std::nullopt;
        if (!held || !taken || taken == to_string(*held)) return;
        refuse(item.origin, fmt::format("the shader's {} has {} elements, and {}", what, *taken,
                                        dtype_advice(buffer.name, *held)));
    }

    const LaunchSettings& settings_;
    const Shader& shader_;
    const CaseContext& context_;
    std::vector<Setting> scalars_;
    std::vector<Setting> items_;                     ///< Of the buffers.
    std::vector<std::optional<BufferRef>> buffers_;  ///< Nothing for null.
};

}  // namespace

void VulkanLaunches::read(const SourceFile& source) {
    if (source.kind != SourceKind::spirv || spirv_.contains(source.path)) return;
    const std::string& code = spirv_[source.path] = read_file(source.path, max_source_bytes);
    with_origin(source.path.native(), [&] { validate_spirv(code); });
}

Launch VulkanLaunches::make(const LaunchSettings& settings, const CaseContext& context) {
    const SourceFile& source = settings.source;
    Variant variant = context.variant(settings, shader_type_name(source.kind, context.problem.dtype));
    variant.needs_bfloat16 = context.problem.dtype == DType::bf16 ||
                             std::ranges::contains(context.problem.tensors, DType::bf16, &TensorSpec::dtype);
    const auto compile = [&] {
        if (source.kind == SourceKind::spirv)
            return Shader(with_one_descriptor_set(spirv_.at(source.path), false), variant.entry);
        std::string code =
            source.kind == SourceKind::glsl ? compile_glsl(source, variant) : compile_slang(source, variant);
        return Shader(with_one_descriptor_set(std::move(code), source.kind == SourceKind::hlsl), "main");
    };
    const Shader& shader = shaders_.get({&settings, variant, {}, {}}, [&] {
        return with_origin(fmt::format("{}: {}", settings.origin, source.path.string()), compile);
    });

    const ShaderMatch match(settings, shader, context);
    Launch launch{.program = {.name = source.path,
                              .code = shader.code,
                              .entry = shader.entry,
                              .constants_by_id = match.constants()}};
    if (settings.entry != shader.entry) launch.program.name += ":" + settings.entry;
    if (const auto complaint = exceeded_shader_limit(shader, launch.program.constants_by_id, context.device))
        refuse(settings.origin, fmt::format("{} {}", source.path.string(), *complaint));
    match.bind(launch);
    launch.arguments = match.push_constants();

    const auto shape = workgroup_shape(shader, launch.program.constants_by_id);
    if (!shape) return launch;
    if (const auto stated = evaluate_axes(settings.workgroup, context.scope);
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
