#include "harness/run/shrink.hpp"

#include <set>

#include "harness/core/error.hpp"
#include "harness/core/operation.hpp"
#include "harness/user/own_operations.hpp"

namespace nnbench {
namespace {

/// Simpler spellings of a value such as "33" or "2:0x1x1", the boldest first.
std::vector<std::string> simpler_values(const std::string& value, std::string_view default_value) {
    std::vector<std::string> simpler;
    if (value == default_value) return simpler;
    if (!default_value.empty()) simpler.emplace_back(default_value);
    if (value.find_first_not_of("0123456789x:") != std::string::npos) return simpler;

    for (std::size_t begin = 0; begin < value.size();) {
        const std::size_t end = std::min(value.find_first_of("x:", begin), value.size());
        const Index number = std::stoll(value.substr(begin, end - begin));
        // Remainders keep a size's distance from a multiple of the tile, which is often the cause.
        for (const Index smaller : {Index{1}, number % 4, number % 16, number % 64, number / 8, number / 2,
                                    ceil_div(number, 2), number * 3 / 4, number - 1}) {
            if (smaller >= 0 && smaller < number)
                simpler.push_back(value.substr(0, begin) + std::to_string(smaller) + value.substr(end));
        }
        begin = end + 1;
    }
    return simpler;
}

std::optional<Case> with_value(const Case& problem, std::string_view key, const std::string& value) {
    Parameters parameters = problem.parameters;
    parameters[std::string(key)] = value;
    try {
        return make_case(*problem.operation, std::move(parameters), problem.dtype, problem.layout, {},
                         problem.form);
    } catch (const RequestError&) {
        return std::nullopt;
    }
}

}  // namespace

Case shrink(Case failing, const std::function<bool(const Case&)>& still_fails,
            std::chrono::duration<double> time_limit) {
    const auto start = std::chrono::steady_clock::now();
    std::set<Parameters> tried{failing.parameters};
    const auto simplify = [&](const Key& key) {
        // A graph's defaults are the sizes of an example, and nothing simple.
        const std::string_view simplest = is_user_operation(*failing.operation) ? "" : key.default_value;
        for (const std::string& value : simpler_values(failing.parameters.find(key.name)->second, simplest)) {
            if (std::chrono::steady_clock::now() - start > time_limit) return false;
            auto candidate = with_value(failing, key.name, value);
            if (!candidate || candidate->bytes() > failing.bytes() ||
                !tried.insert(candidate->parameters).second)
                continue;
            if (!still_fails(*candidate)) continue;
            failing = std::move(*candidate);
            return true;
        }
        return false;
    };
    for (bool improved = true; improved;) {
        improved = false;
        for (const Key& key : failing.operation->keys()) improved = simplify(key) || improved;
    }
    return failing;
}

}  // namespace nnbench
