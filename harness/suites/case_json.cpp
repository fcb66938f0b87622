#include "harness/suites/case_json.hpp"

#include <nlohmann/json.hpp>

#include "harness/core/operation.hpp"
#include "harness/core/result.hpp"

namespace nnbench {
namespace {

using Json = nlohmann::ordered_json;

Json describe(const ListedCase& listed) {
    constexpr std::array role_names{"input", "output", "state"};
    const Case& problem = *listed.problem;
    Json tensors = Json::array();
    for (const TensorSpec& spec : problem.tensors) {
        tensors.push_back({{"name", spec.name},
                           {"role", role_names.at(std::to_underlying(spec.role))},
                           {"dtype", to_string(spec.dtype)},
                           {"shape", spec.shape}});
    }
    std::vector<std::string> absent = problem.operation->optional_tensors();
    std::erase_if(absent, [&](const std::string& name) { return problem.has_tensor(name); });
    return {{"id", problem.id()},
            {"operation", problem.operation->name()},
            {"name", problem.name},
            {"dtype", to_string(problem.dtype)},
            {"layout", to_string(problem.layout)},
            {"parameters", problem.parameters},
            {"values", problem.values},
            {"tensors", tensors},
            {"absent_tensors", absent},
            {"flops", problem.flops},
            {"bytes", problem.bytes()},
            {"is_matrix_work", problem.is_matrix_work},
            {"repeats", record_of(problem).repeats()},
            {"kernels", listed.kernels}};
}

std::string to_text(const Json& json) {
    return json.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

std::string case_json(const ListedCase& listed) {
    return to_text(describe(listed));
}

std::string listing_json(const std::string& device, std::span<const ListedCase> cases) {
    Json described = Json::array();
    for (const ListedCase& listed : cases) described.push_back(describe(listed));
    return to_text({{"device", device}, {"cases", described}});
}

}  // namespace nnbench
