#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "reports/describe.hpp"
#include "reports/formats.hpp"
#include "reports/notes.hpp"
#include "reports/roofline.hpp"
#include "reports/text.hpp"

namespace nnbench {
namespace {

using Json = nlohmann::json;

Json context_of(const ResultSet& set, const GateDecision& decision) {
    std::vector<std::string> devices;
    devices.reserve(set.devices.size());
    for (const DeviceRecord& device : set.devices) devices.push_back(printable(describe(device)));
    return {{"date", printable(set.date)},
            {"executable", "nnbench"},
            {"json_schema_version", 1},
            {"nnbench_version", printable(set.nnbench_version)},
            {"command", printable(set.command)},
            {"device", fmt::to_string(fmt::join(devices, "; "))},
            {"method", describe(set.method)},
            {"notes", printable(fmt::to_string(fmt::join(notes_of(set, decision), " | ")))}};
}

}  // namespace

std::string to_benchmark_json(const ResultSet& set, const GateDecision& decision) {
    std::string text =
        fmt::format("{{\n\"context\": {},\n\"benchmarks\": [", context_of(set, decision).dump(2));
    std::size_t family = 0;
    for (const Result& result : set.results) {
        const std::optional<double> time = time_of(result);
        if (!time || has_impossible_rate(result, set)) continue;
        const std::string name =
            printable(set.devices.size() > 1 ? result.id() + "@" + result.device : result.id());
        // The device's time stands in both columns, since tools compare either.
        const Json entry{{"name", name},
                         {"family_index", family},
                         {"per_family_instance_index", 0},
                         {"run_name", name},
                         {"run_type", "iteration"},
                         {"repetitions", 1},
                         {"repetition_index", 0},
                         {"threads", 1},
                         {"iterations", std::max<std::size_t>(result.timing->samples_us.size(), 1)},
                         {"real_time", *time},
                         {"cpu_time", *time},
                         {"time_unit", "us"},
                         {"bytes_per_second", result.problem.bytes / *time * 1e6},
                         {"flops_per_second", result.problem.flops / *time * 1e6}};
        text += (family++ == 0 ? "\n" : ",\n") + entry.dump();
    }
    return text + "\n]\n}\n";
}

}  // namespace nnbench
