#include "harness/cli/event_printer.hpp"

#include <algorithm>
#include <iostream>
#include <sstream>

#include <nlohmann/json.hpp>

#include "reports/console.hpp"
#include "reports/results_json.hpp"

namespace nnbench {
namespace {

void print_json_line(const char* kind, std::string_view text,
                     nlohmann::json fields = nlohmann::json::object()) {
    fields["event"] = kind;
    fields["text"] = text;
    std::cout << fields.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) << '\n' << std::flush;
}

}  // namespace

void print_event(const Event& event, const Method& method, RepeatedRefusals& refusals) {
    std::ostringstream text;
    if (const auto* notice = std::get_if<event::Notice>(&event)) {
        print_json_line("notice", notice->text);
    } else if (const auto* progress = std::get_if<event::Progress>(&event)) {
        print_json_line("progress", progress->what,
                        {{"number", progress->number}, {"total", progress->total}});
    } else if (const auto* opened = std::get_if<event::DeviceOpened>(&event)) {
        print_device(text, opened->device);
        print_json_line("device", text.view());
    } else {
        const auto& [results, device] = std::get<event::CaseFinished>(event);
        if (!refusals.leave_out(text, results)) print_case(text, results, device, method.cold_cache);
        nlohmann::json fields{{"has_failure", std::ranges::any_of(results, &Result::is_failure)}};
        for (const Result& result : results)
            fields["results"].push_back(nlohmann::json::parse(to_json(result)));
        print_json_line("case", text.view(), std::move(fields));
    }
}

void print_finished_event(const RunOutcome& outcome) {
    std::ostringstream text;
    print_summary(text, outcome.set);
    if (outcome.set.comparison) print_comparison(text, *outcome.set.comparison);
    auto doubts = nlohmann::json::array();
    for (const Doubt& doubt : outcome.decision.doubts) doubts.push_back(doubt.text);
    print_json_line("finished", text.view(),
                    {{"exit_status", outcome.decision.exit_status()},
                     {"doubts", doubts},
                     {"is_written", outcome.is_written}});
}

void print_error_event(std::string_view cause) {
    print_json_line("error", cause);
}

}  // namespace nnbench
