#include "harness/cli/console_printer.hpp"

#include <iostream>

#include "harness/io/progress.hpp"
#include "reports/console.hpp"

namespace nnbench {

void ConsolePrinter::operator()(const Event& event) {
    clear_progress();
    if (const auto* notice = std::get_if<event::Notice>(&event)) {
        std::cerr << "nnbench: " + notice->text + '\n';
    } else if (const auto* progress = std::get_if<event::Progress>(&event)) {
        show_progress(progress->number, progress->total, progress->what);
    } else if (const auto* opened = std::get_if<event::DeviceOpened>(&event)) {
        print_device(std::cout, opened->device);
    } else {
        const auto& [results, device] = std::get<event::CaseFinished>(event);
        if (!refusals_.leave_out(std::cout, results)) print_case(std::cout, results, device, cold_cache_);
    }
    std::cout.flush();
}

}  // namespace nnbench
