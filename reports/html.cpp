#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "reports/comparison.hpp"
#include "reports/describe.hpp"
#include "reports/formats.hpp"
#include "reports/html_page.hpp"
#include "reports/model_totals.hpp"
#include "reports/noise.hpp"
#include "reports/notes.hpp"
#include "reports/profile_text.hpp"
#include "reports/ranking.hpp"
#include "reports/text.hpp"

namespace nnbench {
namespace {

using Json = nlohmann::json;

Json printable_list(const std::vector<std::string>& texts) {
    Json list = Json::array();
    for (const std::string& text : texts) list.push_back(printable(text));
    return list;
}

Json facts_json(const std::vector<Fact>& facts) {
    Json list = Json::array();
    for (const Fact& fact : facts)
        list.push_back(Json{{"label", fact.label}, {"text", printable(fact.text)}});
    return list;
}

Json device_json(const DeviceRecord& device) {
    Json facts = Json::array();
    const auto add = [&](const std::string& label, const std::string& text) {
        facts.push_back(Json{{"label", printable(label)}, {"text", printable(text)}});
    };
    for (const auto& [api, driver] : device.drivers) add(api + " driver", driver);
    for (const auto& [api, limits] : device.limits) add(api + " limits", describe(limits));
    const Limits best = best_limits(device);
    return {{"name", printable(describe(device))},
            {"facts", facts},
            {"copy", best.copy_gbps},
            {"f32", best.f32_tflops},
            {"matrix", best.f16_matrix_tflops}};
}

Json case_json(const CaseRecord& problem) {
    return {{"id", printable(problem.id)},
            {"operation", printable(problem.operation)},
            {"dtype", to_string(problem.dtype)},
            {"layout", to_string(problem.layout)},
            {"parameters", printable(describe(problem.parameters))},
            {"isMatrixWork", problem.is_matrix_work}};
}

/// What is absent or empty is left out, to keep a large report small.
Json result_json(const Standing& standing) {
    const Result& result = *standing.result;
    Json json{{"kernel", printable(result.kernel)},
              {"verdict", to_string(result.verdict)},
              {"precision", precision_name(standing.precision)}};
    const auto number = [&](const char* key, std::optional<double> value) {
        // As text, since JSON has no infinity, and so that it has no more digits than are shown.
        if (value) json[key] = std::isinf(*value) ? "Infinity" : fmt::format("{:.5g}", *value);
    };
    const auto unless_empty = [&](const char* key, Json value) {
        // A JSON string is never empty().
        const bool is_blank = value.is_string() ? value.get_ref<const std::string&>().empty() : value.empty();
        if (!is_blank && value != false) json[key] = std::move(value);
    };
    if (const auto& rates = standing.rates) {
        number("time", rates->time_us);
        number("low", settled(*result.timing).low_us);
        number("high", settled(*result.timing).high_us);
        number("tflops", rates->tflops);
        number("gbps", rates->gbps);
        number("roofline", rates->roofline_share);
        json["samples"] = result.timing->samples_us.size();
    }
    number("speedup", standing.speedup);
    number("overTf32", standing.speedup_over_tf32);
    number("error", result.error_ratio);
    if (standing.best_peer != nullptr) json["bestPeer"] = printable(standing.best_peer->kernel);
    unless_empty("isBest", standing.is_best);
    unless_empty("isPeer", result.is_peer);
    unless_empty("flags", printable_list(standing.flags()));
    unless_empty("reason", printable(result.reason));
    unless_empty("note", printable(result.note));
    unless_empty("hazard", result.failure ? "" : printable(describe_hazard(result.problem)));
    unless_empty("checks", printable(fmt::to_string(fmt::join(result.checks, ", "))));
    unless_empty("profile", facts_json(profile_facts(standing)));
    unless_empty("diagnosis", facts_json(diagnosis_of(result)));
    return json;
}

/// What the page's script draws from.
Json script_data(const ResultSet& set, std::span<const Ranking> rankings, const Json& devices) {
    Json groups = Json::array();
    for (const Ranking& ranking : rankings) {
        Json results = Json::array();
        for (const Standing& standing : ranking) results.push_back(result_json(standing));
        groups.push_back(Json{{"case", case_json(ranking.front().result->problem)},
                              {"device", ranking.front().device - set.devices.data()},
                              {"results", std::move(results)}});
    }
    return {{"devices", devices}, {"groups", std::move(groups)}};
}

/// The page opens with this many failures and changes; the table and the console have the others.
constexpr std::size_t most_listed = 200;

Json failures_json(const ResultSet& set) {
    Json listed = Json::array();
    std::size_t count = 0;
    for (const Result& result : set.results) {
        if (!result.is_failure() || ++count > most_listed) continue;
        listed.push_back(Json{{"id", printable(result.id()) + (result.allowed ? " (allowed)" : "")},
                              {"device", printable(result.device)},
                              {"verdict", to_string(result.verdict)},
                              {"reason", printable(result.reason)},
                              {"facts", facts_json(diagnosis_of(result))}});
    }
    return {{"count", count}, {"listed", listed}, {"others", count - listed.size()}};
}

Json comparison_json(const Comparison& comparison) {
    Json listed = Json::array();
    std::size_t count = 0;
    for (const Change& change : comparison.changes) {
        if (!is_news(change) || ++count > most_listed) continue;
        listed.push_back(Json{{"id", printable(change.id()) + remarks_on(change)},
                              {"device", printable(change.device)},
                              {"finding", to_string(change.finding)},
                              {"text", printable(describe(change))}});
    }
    return {{"conclusion", conclusion_of(comparison)},
            {"findings", describe_findings(comparison)},
            {"warnings", printable_list(comparison.warnings)},
            {"listed", listed},
            {"others", count - listed.size()}};
}

Json untried_json(const ResultSet& set) {
    Json list = Json::array();
    for (const UntriedHazards& untried : set.untried) {
        list.push_back(Json{{"kernel", printable(untried.kernel)},
                            {"operation", printable(untried.operation)},
                            {"device", printable(untried.device)},
                            {"hazards", printable_list(untried.hazards)}});
    }
    return list;
}

Json counts_json(const ResultSet& set) {
    Json list = Json::array();
    for (const VerdictCount& each : count_verdicts(set))
        list.push_back(Json{{"label", each.label}, {"count", each.count}});
    if (!set.comparison) return list;
    const auto add = [&](const char* label, auto is_counted) {
        if (const auto count = std::ranges::count_if(set.comparison->changes, is_counted); count > 0)
            list.push_back(Json{{"label", label}, {"count", count}});
    };
    add("regressed", &Change::is_regression);
    add("inconclusive", &Change::is_inconclusive);
    return list;
}

/// Devices, each with its operations, each with its variants.
Json scores_json(std::span<const Ranking> rankings) {
    Json devices = Json::array();
    const auto children_of = [](Json& list, const std::string& name) -> Json& {
        if (list.empty() || list.back()["name"] != name) list.push_back(Json{{"name", name}});
        return list.back()["children"];
    };
    for (const PeerScore& score : score_against_peers(rankings)) {
        children_of(children_of(devices, printable(score.device->name)), printable(score.operation))
            .push_back(Json{{"name", score.variant},
                            {"cases", counted(score.cases, "case")},
                            {"wins", score.geometric_mean >= 1},
                            {"mean", format_ratio(score.geometric_mean)},
                            {"worst", format_ratio(score.worst)}});
    }
    return devices;
}

}  // namespace

std::string to_html(const ResultSet& set, const GateDecision& decision) {
    const std::vector<Ranking> rankings = rank_cases(set);
    Json devices = Json::array();
    std::vector<std::string> names;
    for (const DeviceRecord& device : set.devices) {
        devices.push_back(device_json(device));
        names.push_back(printable(describe(device)));
    }
    const std::string title = names.size() > 2 ? counted(names.size(), "device") + " side by side"
                                               : fmt::to_string(fmt::join(names, " and "));
    const Json summary{{"title", title},
                       {"version", printable(set.nnbench_version)},
                       {"date", printable(set.date)},
                       {"label", printable(set.label)},
                       {"commands", wrap(set.command, std::string::npos)},
                       {"seed", set.seed},
                       {"method", describe(set.method)},
                       {"devices", devices},
                       {"several_devices", devices.size() > 1},
                       {"warnings", printable_list(notes_of(set, decision))},
                       {"counts", counts_json(set)},
                       {"untried", untried_json(set)},
                       {"failures", failures_json(set)},
                       {"models", model_tables(rankings, devices.size() > 1, 20)},
                       {"scores", scores_json(rankings)},
                       {"comparison", set.comparison ? comparison_json(*set.comparison) : Json()}};

    return offline_page(title, render_template("body.html", summary), script_data(set, rankings, devices),
                        {"page.css", "charts.css", "tables.css", "media.css", "common.js", "page.js",
                         "roofline.js", "bars.js", "tables.js", "main.js"});
}

}  // namespace nnbench
