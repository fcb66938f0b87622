#include "harness/cli/console_printer.hpp"

#include <iostream>
#include <utility>

#include <fmt/format.h>
#include <unistd.h>

#include "reports/console.hpp"

namespace nnbench {

void ConsolePrinter::operator()(const Event& event) {
    clear_progress();
    std::visit([this](const auto& each) { print(each); }, event);
    std::cout.flush();
}

void ConsolePrinter::clear_progress() {
    if (std::exchange(shows_progress_, false)) std::cerr << "\r\033[K";
}

void ConsolePrinter::print(const event::Notice& notice) {
    std::cerr << "nnbench: " + notice.text + '\n';
}

void ConsolePrinter::print(const event::Progress& progress) {
    shows_progress_ = isatty(STDERR_FILENO) != 0;
    std::cerr << fmt::format("[{}/{}] ", progress.number, progress.total) +
                     // A line that wrapped could not be erased.
                     (shows_progress_ ? fmt::format("{:.60}", progress.what) : progress.what + '\n');
}

void ConsolePrinter::print(const event::DeviceOpened& opened) {
    print_device(std::cout, opened.device);
}

void ConsolePrinter::print(const event::CaseFinished& finished) {
    print_case(std::cout, finished.results, finished.device, cold_cache_);
}

}  // namespace nnbench
