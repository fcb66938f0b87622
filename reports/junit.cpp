#include <map>
#include <sstream>

#include <fmt/format.h>
#include <pugixml.hpp>

#include "reports/describe.hpp"
#include "reports/formats.hpp"
#include "reports/roofline.hpp"
#include "reports/text.hpp"

namespace nnbench {
namespace {

void set_text(pugi::xml_node node, const char* attribute, std::string_view text) {
    node.append_attribute(attribute) = printable(text).c_str();
}

void add_property(pugi::xml_node properties, std::string_view name, std::string_view value) {
    const pugi::xml_node property = properties.append_child("property");
    set_text(property, "name", name);
    set_text(property, "value", value);
}

pugi::xml_node add_suite(pugi::xml_node root, const ResultSet& set, const DeviceRecord& device) {
    pugi::xml_node suite = root.append_child("testsuite");
    set_text(suite, "name", describe(device));
    const pugi::xml_node properties = suite.append_child("properties");
    for (const auto& [api, driver] : device.drivers) add_property(properties, api + " driver", driver);
    add_property(properties, "date", set.date);
    add_property(properties, "seed", fmt::to_string(set.seed));
    add_property(properties, "method", describe(set.method));
    return suite;
}

pugi::xml_node add_test(pugi::xml_node suite, std::string_view group, std::string_view name) {
    const pugi::xml_node test = suite.append_child("testcase");
    set_text(test, "classname", group);
    set_text(test, "name", name);
    return test;
}

pugi::xml_node add_problem(pugi::xml_node test, const char* kind, std::string_view type,
                           std::string_view message) {
    const pugi::xml_node problem = test.append_child(kind);
    if (!type.empty()) set_text(problem, "type", type);
    set_text(problem, "message", message);
    return problem;
}

void add_result(pugi::xml_node suite, const Result& result, const Change* regression) {
    pugi::xml_node test = add_test(suite, result.problem.id, result.kernel);
    test.append_attribute("time") = fmt::format("{:.9f}", time_of(result).value_or(0) / 1e6).c_str();
    if (result.is_failure()) {
        std::string text = printable(result.reason);
        for (const Fact& fact : diagnosis_of(result))
            text += fmt::format("\n{}: {}", fact.label, printable(fact.text));
        const char* kind = result.verdict == Verdict::fail ? "failure" : "error";
        add_problem(test, kind, to_string(result.verdict), result.reason).text() = text.c_str();
    } else if (regression != nullptr) {
        add_problem(test, "failure", to_string(regression->finding), describe(*regression));
    } else if (result.verdict == Verdict::unsupported) {
        add_problem(test, "skipped", "", result.reason);
    } else if (result.verdict != Verdict::pass) {
        add_problem(test, "skipped", "",
                    fmt::format("peer {}: {}", to_string(result.verdict), result.reason));
    }
}

void add_counts(pugi::xml_node node) {
    const auto count = [&](const char* query) { return node.select_nodes(query).size(); };
    node.append_attribute("tests") = count(".//testcase");
    node.append_attribute("failures") = count(".//failure");
    node.append_attribute("errors") = count(".//error");
    node.append_attribute("skipped") = count(".//skipped");
}

}  // namespace

std::string to_junit(const ResultSet& set, const Comparison* comparison) {
    std::map<std::pair<std::string, std::string>, const Change*> regressions;
    if (comparison != nullptr) {
        for (const Change& change : comparison->changes)
            if (change.is_regression()) regressions[{change.device, change.id()}] = &change;
    }

    pugi::xml_document document;
    pugi::xml_node root = document.append_child("testsuites");
    set_text(root, "name", "nnbench");
    for (const DeviceRecord& device : set.devices) {
        const pugi::xml_node suite = add_suite(root, set, device);
        for (std::size_t index = 0; index < set.results.size(); ++index)
            if (set.results[index].device == device.name)
                add_result(suite, set.results[index], regressions[{device.name, set.results[index].id()}]);
    }
    if (!set.complete) {
        // Or a run that was killed early would read as a green one.
        const pugi::xml_node suite = root.append_child("testsuite");
        set_text(suite, "name", "nnbench");
        add_problem(add_test(suite, "nnbench", "run"), "error", "incomplete", "the run was interrupted");
    }
    for (const pugi::xml_node suite : root.children()) add_counts(suite);
    add_counts(root);
    std::ostringstream text;
    document.save(text, "  ");
    return text.str();
}

}  // namespace nnbench
