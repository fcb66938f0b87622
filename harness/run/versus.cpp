#include "harness/run/versus.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "harness/core/error.hpp"
#include "harness/run/schedule.hpp"
#include "harness/user/expression.hpp"

namespace nnbench {
namespace {

/// Whether the first name is the second, or that with further ".NAME=VALUE".
bool is_or_tunes(std::string_view name, std::string_view base) {
    if (!name.starts_with(base)) return false;
    name.remove_prefix(base.size());
    return name.empty() ||
           (name.starts_with('.') && name.contains('=') && is_identifier(name.substr(1, name.find('=') - 1)));
}

std::shared_ptr<const Kernel> as_earlier_form(Kernel form, const std::string& owner) {
    // No other kernel's name has a slash.
    form.name = owner + "/earlier";
    return std::make_shared<const Kernel>(std::move(form));
}

/// Stands for a tuning or a function that was dropped. It takes no case, so what that one passed is a
/// regression.
Kernel successor_of_dropped(const Kernel& dropped) {
    Kernel successor = dropped;
    successor.plan = [](const Case& /*problem*/, const DeviceInfo& /*device*/) {
        return unsupported("only --versus has this kernel");
    };
    successor.earlier_form = as_earlier_form(dropped, dropped.name);
    return successor;
}

}  // namespace

void attach_earlier_forms(Registry& registry, const std::vector<Kernel>& earlier,
                          const std::filesystem::path& file) {
    std::set<const Kernel*> used;
    for (Kernel& kernel : registry.kernels) {
        const auto is_its = [&](const Kernel& other) {
            return !kernel.is_builtin && other.operations == kernel.operations &&
                   is_or_tunes(kernel.name, other.name);
        };
        const auto found = std::ranges::find_if(earlier, is_its);
        if (found == earlier.end()) continue;
        if (kernel.earlier_form)
            throw RequestError(fmt::format("--versus gives {} two earlier forms", kernel.name));
        kernel.earlier_form = as_earlier_form(*found, kernel.name);
        used.insert(&*found);
    }
    if (!used.empty()) {
        for (const Kernel& each : earlier)
            if (!used.contains(&each)) registry.add(successor_of_dropped(each));
        return;
    }
    throw RequestError(fmt::format(
        "--versus {}: --kernel gives no kernel of the same operation and name{}", file.string(),
        earlier.empty()
            ? ""
            : fmt::format(" as {} of {}", earlier.front().name, earlier.front().operations.front())));
}

EarlierForms EarlierForms::add_to(Job& job, const std::vector<const Kernel*>& unsupported,
                                  const Device& device) {
    EarlierForms forms;
    std::vector<const Kernel*> all;
    const auto add_earlier_form = [&](const Kernel& kernel) {
        if (!kernel.earlier_form) return;
        if (auto obstacle =
                find_obstacle(*kernel.earlier_form, job.problem, device, job.settings.method.timed)) {
            forms.outcomes_[kernel.name] = {.reason = std::move(*obstacle)};
            return;
        }
        all.push_back(kernel.earlier_form.get());
        forms.owners_[kernel.earlier_form->name] = kernel.name;
    };
    for (const Kernel* kernel : unsupported) add_earlier_form(*kernel);
    for (const Kernel* kernel : job.kernels) {
        add_earlier_form(*kernel);
        all.push_back(kernel);
    }
    job.kernels = std::move(all);
    return forms;
}

bool EarlierForms::absorb(Result& result) {
    if (const auto owner = owners_.find(result.kernel); owner != owners_.end()) {
        outcomes_[owner->second] = {.verdict = result.verdict,
                                    .reason = result.reason,
                                    .promise = result.promise,
                                    .omits = result.omits,
                                    .view_limits = result.view_limits};
        return true;
    }
    if (const auto outcome = outcomes_.find(result.kernel); outcome != outcomes_.end()) {
        auto ratio = result.versus ? result.versus->ratio : std::nullopt;
        if (ratio && result.timing) {
            // A result has one time in every report. The rounds, in their short batches, give only the ratio.
            ratio->new_us = result.timing->median_us;
            ratio->old_us = ratio->new_us / ratio->value;
        }
        result.versus = outcome->second;
        result.versus->ratio = ratio;
    }
    return false;
}

}  // namespace nnbench
