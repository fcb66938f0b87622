#include <map>
#include <sstream>
#include <utility>

#include <fmt/format.h>
#include <pugixml.hpp>

#include "reports/comparison.hpp"
#include "reports/describe.hpp"
#include "reports/formats.hpp"
#include "reports/notes.hpp"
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

pugi::xml_node add_suite(pugi::xml_node root, const ResultSet& set, const DeviceRecord& device,
                         const std::vector<std::string>& notes) {
    pugi::xml_node suite = root.append_child("testsuite");
    set_text(suite, "name", describe(device));
    const pugi::xml_node properties = suite.append_child("properties");
    for (const auto& [api, driver] : device.drivers) add_property(properties, api + " driver", driver);
    add_property(properties, "date", set.date);
    add_property(properties, "seed", fmt::to_string(set.seed));
    add_property(properties, "method", describe(set.method));
    for (const std::string& note : notes) add_property(properties, "note", note);
    return suite;
}

pugi::xml_node add_test(pugi::xml_node suite, std::string_view group, std::string_view name) {
    const pugi::xml_node test = suite.append_child("testcase");
    set_text(test, "classname", group);
    set_text(test, "name", name);
    return test;
}

/// Some CI systems show the message, and others only the body.
void add_problem(pugi::xml_node test, const char* kind, std::string_view type, std::string_view message,
                 const std::vector<Fact>& facts = {}) {
    pugi::xml_node problem = test.append_child(kind);
    if (!type.empty()) set_text(problem, "type", type);
    set_text(problem, "message", message);
    std::string body = printable(message);
    for (const Fact& fact : facts) body += fmt::format("\n{}: {}", fact.label, printable(fact.text));
    problem.text() = body.c_str();
}

void add_fault(pugi::xml_node test, bool allowed, const char* kind, std::string_view type,
               std::string_view message, const std::vector<Fact>& facts = {}) {
    if (allowed) {
        add_problem(test, "skipped", "", fmt::format("allowed {}: {}", type, message), facts);
    } else {
        add_problem(test, kind, type, message, facts);
    }
}

void add_change(pugi::xml_node test, const Change& change) {
    add_fault(test, change.allowed, change.severity == Severity::regression ? "failure" : "error",
              to_string(change.finding), describe(change),
              {{"against the baseline", std::string(to_string(change.finding))}});
}

void add_result(pugi::xml_node suite, const ResultSet& set, const Result& result, const Change* change) {
    pugi::xml_node test = add_test(suite, result.problem.id, result.kernel);
    test.append_attribute("time") = fmt::format("{:.9f}", time_of(result).value_or(0) / 1e6).c_str();
    if (result.is_failure()) {
        add_fault(test, result.allowed, result.verdict == Verdict::fail ? "failure" : "error",
                  to_string(result.verdict), result.reason, diagnosis_of(result));
    } else if (!result.is_peer && has_impossible_rate(result, set)) {
        add_fault(test, result.allowed, "failure", "impossible rate", describe_impossible_rate(result));
    } else if (change != nullptr) {
        add_change(test, *change);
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
    // Jenkins' schema has no such attribute on the root.
    if (node.name() == std::string_view("testsuite")) node.append_attribute("skipped") = count(".//skipped");
}

}  // namespace

std::string to_junit(const ResultSet& set, const GateDecision& decision) {
    std::map<std::pair<std::string, std::string>, const Change*> changes;
    if (set.comparison) {
        for (const Change& change : set.comparison->changes)
            if (change.severity != Severity::none) changes[{change.device, change.id()}] = &change;
    }

    pugi::xml_document document;
    pugi::xml_node root = document.append_child("testsuites");
    set_text(root, "name", "nnbench");
    const std::vector<std::string> notes = notes_of(set);
    for (const DeviceRecord& device : set.devices) {
        const pugi::xml_node suite = add_suite(root, set, device, notes);
        for (const Result& result : set.results) {
            if (result.device != device.name) continue;
            const auto change = changes.extract({device.name, result.id()});
            add_result(suite, set, result, change.empty() ? nullptr : change.mapped());
        }
    }
    // What has no result must show too, or the run would read as a green one.
    pugi::xml_node rest = root.append_child("testsuite");
    set_text(rest, "name", "nnbench");
    for (const auto& [key, change] : changes)
        add_change(add_test(rest, change->case_id, change->kernel), *change);
    for (int number = 0; const Doubt& doubt : decision.doubts)
        add_problem(add_test(rest, "nnbench", ++number == 1 ? "run" : fmt::format("run {}", number)), "error",
                    doubt.kind, doubt.text);
    for (const SkippedRows& rows : set.skipped)
        add_problem(add_test(rest, rows.source, rows.reason), "skipped", "",
                    fmt::format("skipped {}: {}", rows.count, rows.reason));
    if (rest.first_child().empty()) root.remove_child(rest);

    for (const pugi::xml_node suite : root.children()) add_counts(suite);
    add_counts(root);
    std::ostringstream text;
    document.save(text, "  ");
    return text.str();
}

}  // namespace nnbench
