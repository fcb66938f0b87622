#include "harness/user/manifest.hpp"

#include <algorithm>
#include <limits>
#include <memory>
#include <mutex>

#include <fmt/ranges.h>

#include "harness/core/files.hpp"
#include "harness/io/includes.hpp"
#include "harness/user/launches.hpp"
#include "harness/user/when.hpp"

namespace nnbench {
namespace {

Scope::Values visible_values(const Case& problem, const DeviceInfo& device, const Tuning& tuning) {
    Scope::Values values = problem.values;
    values.insert({{"layout_last", problem.layout == Layout::last},
                   {"element_bytes", size_of(problem.dtype)},
                   {"subgroup_size", device.subgroup_size},
                   {"compute_units", device.compute_units},
                   {"max_workgroup_size", device.max_workgroup_size},
                   {"max_shared_bytes", device.shared_memory_bytes}});
    for (const TuneValue& value : tuning) {
        if (values.contains(value.name.text)) refuse(value.name.origin, "expressions already have that name");
        if (value.number) values[value.name.text] = *value.number;
    }
    return values;
}

Variant variant_of(const LaunchSettings& settings, DType dtype, const Tuning& tuning, const Scope& scope) {
    Variant variant{.entry = settings.entry, .macros = {{"T", std::string(format_of(dtype).source_type)}}};
    for (const TuneValue& value : tuning) variant.macros[value.name.text] = value.text;
    for (const Setting& item : settings.specialize) {
        if (const auto macro = variant.macros.find(item.text); macro != variant.macros.end()) {
            variant.specialize.push_back(macro->second);
            variant.passed.insert(item.text);
        } else if (is_identifier(item.text) && !scope.has(item.text)) {
            variant.specialize.push_back(item.text);
        } else {
            variant.specialize.push_back(std::to_string(scope.whole(item, -Scope::max_whole)));
        }
    }
    for (const Setting& item : settings.constants) {
        const std::string name = parse_scalar(item).expression.text;
        if (variant.macros.contains(name)) variant.passed.insert(name);
    }
    return variant;
}

/// What the kernels of one manifest share: its settings, its source, and the shaders compiled so far.
class UserKernel {
public:
    explicit UserKernel(ManifestFile file) : file_(std::move(file)) {
        if (file_.source_kind == SourceKind::hip) source_ = read_hip_source(file_.source);
        if (file_.source_kind != SourceKind::spirv) return;
        source_.code = read_file(file_.source, max_source_bytes);
        try {
            validate_spirv(source_.code);
        } catch (const RequestError& error) {
            refuse(file_.source.string(), error.what());
        }
    }

    [[nodiscard]] const ManifestFile& file() const { return file_; }

    Planned plan(const Tuning& tuning, const Case& problem, const DeviceInfo& device) {
        if (!lists(problem.layout))
            return unsupported(
                fmt::format("its manifest does not list the layout {}", to_string(problem.layout)));
        const Scope scope(with_tensor_values(visible_values(problem, device, tuning), problem), problem.id());
        if (file_.when && scope.real(*file_.when) == 0)
            return unsupported(fmt::format("needs {}", file_.when->text));

        Plan plan{.workspace_bytes = file_.workspace ? scope.whole(*file_.workspace, 0) : 0,
                  .promise = file_.promise,
                  .placements = file_.tensors.placements(problem)};
        try {
            for (const LaunchSettings& settings : file_.launches) {
                check_buffers(settings, problem);
                plan.steps.emplace_back(
                    launch(settings, variant_of(settings, problem.dtype, tuning, scope), scope, device));
            }
        } catch (const ScalarOverflow& overflow) {
            if (problem.largest_tensor() > std::numeric_limits<std::int32_t>::max())
                return unsupported(overflow.what());
            throw RequestError(fmt::format("{} for {}", overflow.what(), problem.id()));
        }
        return plan;
    }

    /// They are valid for as long as this object is.
    [[nodiscard]] ShapeRules rules(const Tuning& tuning) const {
        const auto terms = std::make_shared<WhenTerms>(file_.when ? file_.when->text : "1");
        ShapeRules rules{.numbers = terms->numbers()};
        for (const TuneValue& value : tuning) {
            if (value.number && file_.when && file_.when->text.contains(value.name.text))
                rules.numbers.push_back(*value.number);
        }
        // Every tensor's value has an underscore in its name, and they are too many to make for nothing.
        const bool may_name_tensors = file_.when && file_.when->text.contains('_');
        rules.count_broken = [this, terms, may_name_tensors, &tuning](const Case& problem,
                                                                      const DeviceInfo& device) {
            Scope::Values values = visible_values(problem, device, tuning);
            if (may_name_tensors) values = with_tensor_values(std::move(values), problem);
            return terms->count_false(values) + (lists(problem.dtype) ? 0 : 1) +
                   (lists(problem.layout) ? 0 : 1);
        };
        return rules;
    }

private:
    [[nodiscard]] Scope::Values with_tensor_values(Scope::Values values, const Case& problem) const {
        values.merge(file_.tensors.values(problem));
        return values;
    }

    [[nodiscard]] bool lists(DType dtype) const { return std::ranges::contains(file_.dtypes, dtype); }
    [[nodiscard]] bool lists(Layout layout) const {
        return layout == Layout::none || file_.layouts.empty() ||
               std::ranges::contains(file_.layouts, layout);
    }

    void check_buffers(const LaunchSettings& settings, const Case& problem) const {
        std::vector<std::string> names = problem.operation->optional_tensors();
        for (const TensorSpec& tensor : problem.tensors) {
            if (!std::ranges::contains(names, tensor.name)) names.push_back(tensor.name);
        }
        if (file_.workspace) names.emplace_back(workspace_name);
        for (const Setting& buffer : settings.buffers) {
            if (std::ranges::contains(names, buffer.text)) continue;
            if (buffer.text == workspace_name)
                refuse(buffer.origin,
                       "the workspace needs a size: add workspace = \"BYTES\" above the first table");
            refuse(buffer.origin, fmt::format("{} has no tensor '{}'; the choices are {}", file_.operation,
                                              buffer.text, fmt::join(names, ", ")));
        }
    }

    Launch launch(const LaunchSettings& settings, const Variant& variant, const Scope& scope,
                  const DeviceInfo& device) {
        Launch made = file_.source_kind == SourceKind::hip
                          ? hip_launch(settings, source_, variant, scope, device)
                          : vulkan_launch(settings, shader(settings, variant), file_.source, scope, device);
        made.grid = evaluate_axes(settings.grid, scope);
        return made;
    }

    const Shader& shader(const LaunchSettings& settings, const Variant& variant) {
        const std::scoped_lock lock(mutex_);
        if (const auto found = shaders_.find(variant); found != shaders_.end()) return found->second;
        try {
            const bool is_slang = file_.source_kind == SourceKind::slang;
            return shaders_
                .try_emplace(variant, is_slang ? compile_slang(file_.source, variant) : source_.code,
                             is_slang ? "main" : variant.entry)
                .first->second;
        } catch (const RequestError& error) {
            refuse(settings.origin, fmt::format("{}: {}", file_.source.string(), error.what()));
        }
    }

    ManifestFile file_;
    Program source_;  ///< HIP or SPIR-V; slangc reads its own files.
    std::mutex mutex_;
    std::map<Variant, Shader> shaders_;
};

}  // namespace

std::vector<Kernel> load_manifest(const std::filesystem::path& path, const Registry& registry) {
    const auto shared = std::make_shared<UserKernel>(read_manifest_file(path, registry));
    const ManifestFile& file = shared->file();
    std::vector<Kernel> kernels;
    for (const Tuning& tuning : file.tunings) {
        std::string name = "user." + file.name;
        for (const TuneValue& value : tuning) name += fmt::format(".{}={}", value.name.text, value.text);
        kernels.push_back({.name = std::move(name),
                           .operations = {file.operation},
                           .api = file.source_kind == SourceKind::hip ? Api::hip : Api::vulkan,
                           .plan =
                               [shared, &tuning](const Case& problem, const DeviceInfo& device) {
                                   return shared->plan(tuning, problem, device);
                               },
                           .rules = shared->rules(tuning),
                           .dtypes = file.dtypes,
                           .tensor_dtypes = file.tensors.dtypes(),
                           .takes_views = file.tensors.takes_views});
    }
    return kernels;
}

}  // namespace nnbench
