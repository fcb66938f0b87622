#include "harness/user/python_kernel.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "harness/core/backend.hpp"
#include "harness/core/error.hpp"
#include "harness/suites/case_json.hpp"
#include "harness/user/manifest.hpp"
#include "harness/user/manifest_file.hpp"

namespace nnbench {
namespace {

/// `arguments_for` in the package offers the same names.
void check_parameters(const PythonDeclaration& declared, const Case& problem, const Plan& plan,
                      const Tuning& tuning) {
    std::set<std::string> names{"layout"};
    for (const TensorSpec& spec : problem.tensors) names.insert(spec.name);
    for (const std::string& name : problem.operation->optional_tensors()) names.insert(name);
    for (const Key& key : problem.operation->keys()) names.emplace(key.name);
    for (const std::string& name : problem.values | std::views::keys) names.insert(name);
    for (const TuneValue& value : tuning) names.insert(value.name.text);
    if (plan.workspace_bytes > 0) names.insert(workspace_name);
    for (const std::string& name : declared.required) {
        if (names.contains(name) || name == workspace_name) continue;
        refuse(declared.origin, fmt::format("{} has no tensor or key '{}'; the choices are {}",
                                            declared.operation, name, fmt::join(names, ", ")));
    }
}

Placement placement_in(const Plan& plan, const TensorSpec& spec) {
    const auto placed = plan.placements.find(spec.name);
    return placed == plan.placements.end() ? place(spec) : placed->second;
}

/// A function on one case. The interpreter first hears of it when it is called.
class BoundFunction {
public:
    BoundFunction(PythonWorker& worker, std::size_t number, const Case& problem, const Plan& plan,
                  const Tuning& tuning)
        : worker_(worker), number_(number), description_(nlohmann::json::parse(case_json({&problem}))) {
        for (std::size_t index = 0; const TensorSpec& spec : problem.tensors) {
            auto& tensor = description_["tensors"][index++];
            tensor["strides"] = placement_in(plan, spec).strides;
            tensor["is_optional"] = spec.is_optional;
        }
        description_["omits"] = plan.omits;
        description_["workspace_bytes"] = plan.workspace_bytes;
        description_["tune"] = nlohmann::json::object();
        for (const TuneValue& value : tuning) description_["tune"][value.name.text] = value.text;
    }

    void enqueue(std::span<void* const> addresses, void* stream) {
        if (std::exchange(has_run_, true)) {
            call().enqueue(addresses, stream);
        } else {
            worker_.allow_compiling([&] { call().enqueue(addresses, stream); });
        }
    }

    void collect(void* stream) { call().collect(stream); }

    bool capture(std::span<void* const> addresses, void* stream) {
        bool is_captured = false;
        if (worker_.may_capture)
            worker_.allow_compiling([&] { is_captured = call().capture(addresses, stream); });
        return is_captured;
    }

    std::vector<std::string> find_omitted(std::span<void* const> addresses, void* stream) {
        std::vector<std::string> omitted;
        worker_.allow_compiling([&] { omitted = call().find_omitted(addresses, stream); });
        return omitted;
    }

private:
    PythonCall& call() {
        if (!call_)
            call_ = worker_.runtime->bind(
                number_, description_.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
        return *call_;
    }

    PythonWorker& worker_;
    std::size_t number_;
    nlohmann::json description_;
    std::unique_ptr<PythonCall> call_;
    bool has_run_ = false;
};

/// The type of LibraryCall::enqueue, so that a plan leads back to its function.
struct CallFunction {
    std::shared_ptr<BoundFunction> function;

    void operator()(std::span<void* const> addresses, void* stream) const {
        function->enqueue(addresses, stream);
    }
};

LibraryCall call_step(const std::shared_ptr<BoundFunction>& function, const Case& problem, const Plan& plan) {
    LibraryCall call{.enqueue = CallFunction{function},
                     .on_any_stream = true,
                     .collect = std::bind_front(&BoundFunction::collect, function),
                     .capture = std::bind_front(&BoundFunction::capture, function)};
    for (const TensorSpec& spec : problem.tensors) call.buffers.push_back({spec.name});
    if (plan.workspace_bytes > 0) call.buffers.push_back(workspace());
    return call;
}

/// Only a call shows which optional outputs a function returns. This one has buffers of its own.
Planned with_omitted_outputs(Plan plan, const Case& problem, Backend& backend) {
    // Room for a stray write, which the checked runs then report.
    constexpr Index margin = Index{1} << 20;
    constexpr std::uint32_t positive_in_every_format = 0x3c003c00;
    LibraryCall probe = std::get<LibraryCall>(plan.steps.back());
    std::vector<std::unique_ptr<Buffer>> buffers;
    std::vector<Step> steps;
    Bindings bindings;
    for (const BufferRef& buffer : probe.buffers) {
        Index bytes = plan.workspace_bytes;
        if (problem.has_tensor(buffer.name)) {
            const TensorSpec& spec = problem.tensor(buffer.name);
            bytes = placement_in(plan, spec).extent(spec.shape) * size_of(spec.dtype);
        }
        bytes = round_up(bytes, 4);
        bindings[buffer.name] = {buffers.emplace_back(backend.allocate(bytes + 2 * margin)).get(), margin,
                                 bytes};
        steps.emplace_back(Fill{buffer, bytes, positive_in_every_format});
    }
    const auto function = probe.enqueue.target<CallFunction>()->function;
    probe.enqueue = [&](std::span<void* const> addresses, void* stream) {
        plan.omits = function->find_omitted(addresses, stream);
    };
    probe.collect = nullptr;
    steps.emplace_back(std::move(probe));
    try {
        backend.run(std::array{backend.prepare(steps, bindings).get()});
    } catch (const UnsupportedError& error) {
        return unsupported(error.what());
    }
    return plan;
}

bool may_omit_more(const PythonDeclaration& declared, const Case& problem, const Plan& plan) {
    return std::ranges::any_of(problem.tensors, [&](const TensorSpec& spec) {
        return spec.is_optional && !std::ranges::contains(declared.parameters, spec.name) &&
               !std::ranges::contains(plan.omits, spec.name);
    });
}

}  // namespace

std::vector<Kernel> load_python_kernels(const PythonDeclaration& declared, std::size_t number,
                                        const Registry& registry, bool is_cpu, PythonWorker* worker) {
    const auto make_step = [=](const Case& problem, const Plan& plan, const Tuning& tuning) -> Step {
        check_parameters(declared, problem, plan, tuning);
        if (worker == nullptr) return LibraryCall{};
        return call_step(std::make_shared<BoundFunction>(*worker, number, problem, plan, tuning), problem,
                         plan);
    };
    const Api api = !declared.runs_on_gpu || (is_cpu && declared.runs_on_cpu) ? Api::host : Api::hip;
    std::vector<Kernel> kernels =
        load_function(declared.manifest, declared.origin, registry, api, make_step, declared.parameters);
    for (Kernel& kernel : kernels) {
        if (declared.file.empty()) {
            kernel.name = declared.name;
            kernel.is_peer = kernel.is_builtin = true;
        }
        kernel.plan = [declared, planner = std::move(kernel.plan)](const Case& problem,
                                                                   const DeviceInfo& device) -> Planned {
            if (device.is_cpu && device.api != Api::host) return unsupported("needs a GPU");
            Planned plan = planner(problem, device);
            if (plan && may_omit_more(declared, problem, *plan))
                plan->search = std::bind_front(with_omitted_outputs, *plan, problem);
            return plan;
        };
    }
    return kernels;
}

}  // namespace nnbench
