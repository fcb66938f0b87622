#include "harness/user/case_context.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/ranges.h>

#include "harness/core/names.hpp"

namespace nnbench {
namespace {

/// "u32:cols" is a number of the case. Any other text, such as "std::size_t", stays as it is.
std::string macro_text(const Setting& value, const Macros& known, const Scope& scope) {
    if (const auto macro = known.find(value.text); macro != known.end()) return macro->second;
    if (!has_type_mark(value.text) || value.text.contains("::")) return value.text;
    const auto [type, expression] = parse_scalar(value);
    if (type.kind != NumberKind::real) return std::to_string(scope.whole(expression, -Scope::max_whole));
    return fmt::format("{:#}{}", scope.real(expression), type.bits == 64 ? "" : "f");
}

void check_buffer_name(const std::string& name, const std::string& origin, const CaseContext& context) {
    std::vector<std::string> names = context.problem.operation->optional_tensors();
    for (const TensorSpec& tensor : context.problem.tensors) {
        if (!std::ranges::contains(names, tensor.name)) names.push_back(tensor.name);
    }
    for (const std::string& small : std::views::keys(context.manifest.small_buffers)) {
        if (std::ranges::contains(names, small))
            refuse(origin, fmt::format("[buffer.{}] has the name of a tensor; choose another", small));
        names.push_back(small);
    }
    if (context.manifest.workspace) names.emplace_back(workspace_name);
    if (std::ranges::contains(names, name)) return;
    if (name == workspace_name)
        refuse(origin, "the workspace needs a size: add workspace = \"BYTES\" above the first table");
    const bool is_number = context.scope.has(name) || !is_identifier(name);
    refuse(origin,
           fmt::format("{} has no tensor '{}'; the choices are {}{}", context.manifest.operation, name,
                       fmt::join(names, ", "),
                       is_number ? fmt::format(". A scalar needs its type, as in \"i32:{}\"", name) : ""));
}

}  // namespace

Variant CaseContext::variant(const LaunchSettings& settings, std::string_view type_name) const {
    Variant made{.entry = settings.entry, .macros = {{"T", std::string(type_name)}}};
    for (const TuneValue& value : tuning) made.macros[value.name.text] = value.text;
    const Macros known = made.macros;
    for (const auto& [name, value] : settings.defines) {
        if (known.contains(name))
            refuse(value.origin, fmt::format("{} is a macro already, from dtypes or [tune]", name));
        made.macros[name] = macro_text(value, known, scope);
    }
    for (const Setting& item : settings.specialize) {
        const bool is_type = item.text.contains("::") || (is_identifier(item.text) && !scope.has(item.text));
        if (const auto macro = known.find(item.text); macro != known.end()) {
            made.specialize.push_back(macro->second);
            made.passed.insert(item.text);
        } else {
            made.specialize.push_back(is_type ? item.text
                                              : std::to_string(scope.whole(item, -Scope::max_whole)));
        }
    }
    for (const Setting& item : std::views::values(settings.constants)) {
        const std::string name = parse_scalar(item).expression.text;
        if (known.contains(name)) made.passed.insert(name);
    }
    std::vector<Setting> expressions = settings.arguments_of(ArgumentSetting::Kind::scalar);
    expressions.insert(expressions.end(), settings.grid.begin(), settings.grid.end());
    expressions.insert(expressions.end(), settings.workgroup.begin(), settings.workgroup.end());
    for (const TuneValue& value : tuning) {
        const auto has_it = [&](const Setting& item) { return item.text.contains(value.name.text); };
        if (std::ranges::any_of(expressions, has_it)) made.used_at_launch.insert(value.name.text);
    }
    return made;
}

std::optional<BufferRef> CaseContext::buffer(const Setting& item) const {
    const std::size_t plus = item.text.find('+');
    std::string name(trim(std::string_view(item.text).substr(0, plus)));
    const bool may_be_null = name.ends_with('?');
    if (may_be_null) name.pop_back();
    check_buffer_name(name, item.origin, *this);
    const bool is_small = manifest.small_buffers.contains(name);
    if (may_be_null && !is_small && name != workspace_name && !problem.has_tensor(name)) return std::nullopt;

    BufferRef made{.name = name, .contents = is_small ? structure({name, item.origin}) : ""};
    if (plus == std::string::npos) return made;
    const Setting offset{item.text.substr(plus + 1), item.origin};
    if (is_small) refuse(item.origin, "a [buffer] takes no offset");
    made.offset = scope.whole(offset, 0);
    const Index bytes =
        scope.whole(name == workspace_name ? *manifest.workspace : Setting{name + "_bytes"}, 0);
    if (made.offset > bytes)
        scope.refuse_value(offset, static_cast<double>(made.offset),
                           fmt::format("and {} has {} bytes", name, bytes));
    return made;
}

std::string CaseContext::structure(const Setting& name) const {
    const auto found = manifest.small_buffers.find(name.text);
    if (found == manifest.small_buffers.end())
        refuse(name.origin, fmt::format("there is no [buffer.{}]", name.text));
    std::string bytes;
    Index alignment = 1;
    for (const Setting& item : found->second) {
        const std::string value = bytes_of_scalar(evaluate_scalar(parse_scalar(item), scope));
        alignment = std::max(alignment, std::ssize(value));
        bytes.resize(round_up(std::ssize(bytes), std::ssize(value)));
        bytes += value;
    }
    bytes.resize(round_up(std::ssize(bytes), alignment));
    return bytes;
}

std::optional<DType> CaseContext::dtype_of(const BufferRef& buffer) const {
    if (!problem.has_tensor(buffer.name)) return std::nullopt;
    return problem.tensor(buffer.name).dtype;
}

std::array<Index, 3> evaluate_axes(std::span<const Setting> axes, const Scope& scope) {
    std::array<Index, 3> sizes{1, 1, 1};
    for (std::size_t axis = 0; axis < axes.size(); ++axis) sizes.at(axis) = scope.whole(axes[axis], 1);
    return sizes;
}

std::string dtype_advice(std::string_view tensor, DType dtype) {
    return fmt::format(
        "the tensor {0} is {1}; check the order, change the type in the source, list other dtypes, or "
        "give [tensor.{0}] a dtype",
        tensor, to_string(dtype));
}

}  // namespace nnbench
