#include "harness/run/messages.hpp"

#include <cstring>

#include <nlohmann/json.hpp>

#include "reports/results_json.hpp"

namespace nnbench {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Method, timed, cold_cache, target_width, time_limit_seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TensorForm, dtypes, view)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Limits, copy_gbps, f32_tflops, f16_matrix_tflops)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LimitsCommand, api, method)

namespace {

using Json = nlohmann::json;
using Length = std::uint64_t;

std::string frame(const Json& json) {
    std::string message(sizeof(Length), '\0');
    Json::to_msgpack(json, message);
    const Length length = message.size() - sizeof(Length);
    std::memcpy(message.data(), &length, sizeof length);
    return message;
}

const Kernel* find_kernel(const Registry& registry, const Operation& operation, const std::string& name) {
    for (const Kernel* kernel : registry.kernels_for(operation)) {
        if (kernel->name == name) return kernel;
        if (kernel->earlier_form && kernel->earlier_form->name == name) return kernel->earlier_form.get();
    }
    for (const Fault& fault : registry.faults) {
        if (fault.kernel.name == name && std::ranges::contains(fault.kernel.operations, operation.name()))
            return &fault.kernel;
    }
    throw std::runtime_error("the worker does not know the kernel " + name);
}

std::optional<std::filesystem::path> optional_path(const Json& json, const char* key) {
    if (!json.contains(key)) return std::nullopt;
    return json[key].get<std::string>();
}

Json job_to_json(const Job& job) {
    const auto& [problem, kernels, settings] = job;
    Json json{{"operation", problem.operation->name()},
              {"name", problem.name},
              {"parameters", problem.parameters},
              {"dtype", problem.dtype},
              {"layout", problem.layout},
              {"form", problem.form},
              {"seed", settings.seed},
              {"method", settings.method},
              {"may_capture", settings.may_capture}};
    for (const Kernel* kernel : kernels) json["kernels"].push_back(kernel->name);
    if (settings.dump) json["dump"] = settings.dump->string();
    if (settings.inputs) json["inputs"] = settings.inputs->string();
    return json;
}

Job job_from_json(const Json& json, const Registry& registry) {
    const Operation& operation = registry.operation(json.at("operation").get<std::string>());
    Job job{.problem = make_case(operation, json.at("parameters").get<Parameters>(), json.at("dtype"),
                                 json.at("layout"), json.at("name"), json.at("form")),
            .settings = {json.at("seed"), json.at("method"), optional_path(json, "dump"),
                         optional_path(json, "inputs"), json.at("may_capture")}};
    for (const Json& name : json.at("kernels")) job.kernels.push_back(find_kernel(registry, operation, name));
    return job;
}

}  // namespace

std::string encode(const WorkerCommand& command) {
    if (const auto* limits = std::get_if<LimitsCommand>(&command)) return frame({{"limits", *limits}});
    if (const auto* job = std::get_if<Job>(&command)) return frame(job_to_json(*job));
    Json jobs = Json::array();
    for (const Job& job : std::get<PrefetchCommand>(command).jobs) jobs.push_back(job_to_json(job));
    return frame(jobs);
}

WorkerCommand decode_command(std::string_view message, const Registry& registry) {
    const Json json = Json::from_msgpack(message);
    if (json.contains("limits")) return json["limits"].get<LimitsCommand>();
    if (!json.is_array()) return job_from_json(json, registry);
    PrefetchCommand prefetch;
    for (const Json& job : json) prefetch.jobs.push_back(job_from_json(job, registry));
    return prefetch;
}

std::string encode(const Reply& item) {
    if (const auto* running = std::get_if<reply::Running>(&item))
        return frame({"running", running->kernel, running->may_compile});
    if (const auto* refused = std::get_if<reply::Refused>(&item)) return frame({"refused", refused->cause});
    if (const auto* failed = std::get_if<reply::Failed>(&item)) return frame({"failed", failed->cause});
    if (const auto* failing = std::get_if<reply::Failing>(&item))
        return frame({"failing", to_json(failing->result)});
    if (const auto* result = std::get_if<Result>(&item)) return frame({"result", to_json(*result)});
    if (const auto* limits = std::get_if<Limits>(&item)) return frame({"limits", *limits});
    if (std::holds_alternative<reply::Preparing>(item)) return frame({"preparing"});
    if (std::holds_alternative<reply::Waiting>(item)) return frame({"waiting"});
    return frame({std::holds_alternative<reply::Computing>(item) ? "computing" : "done"});
}

Reply decode_reply(std::string_view message) {
    const Json json = Json::from_msgpack(message);
    const std::string kind = json.at(0);
    if (kind == "running") return reply::Running{json.at(1), json.at(2)};
    if (kind == "refused") return reply::Refused{json.at(1)};
    if (kind == "failed") return reply::Failed{json.at(1)};
    if (kind == "failing") return reply::Failing{result_from_json(json.at(1).get<std::string>())};
    if (kind == "result") return result_from_json(json.at(1).get<std::string>());
    if (kind == "limits") return json.at(1).get<Limits>();
    if (kind == "preparing") return reply::Preparing{};
    if (kind == "waiting") return reply::Waiting{};
    return kind == "computing" ? Reply(reply::Computing{}) : Reply(reply::Done{});
}

std::optional<std::string> take_message(std::string& received) {
    Length length = 0;
    if (received.size() < sizeof length) return std::nullopt;
    std::memcpy(&length, received.data(), sizeof length);
    if (received.size() - sizeof length < length) return std::nullopt;
    std::string message = received.substr(sizeof length, length);
    received.erase(0, sizeof length + length);
    return message;
}

}  // namespace nnbench
