#pragma once

#include "harness/run/events.hpp"

namespace nnbench {

/// Prints a run's results on the standard output as they come, and all else on the standard error.
class ConsolePrinter {
public:
    explicit ConsolePrinter(const Method& method) : cold_cache_(method.cold_cache) {}
    ~ConsolePrinter() { clear_progress(); }
    ConsolePrinter(const ConsolePrinter&) = delete;
    ConsolePrinter& operator=(const ConsolePrinter&) = delete;

    void operator()(const Event& event);

    /// On a terminal, erases the line that says what is running.
    void clear_progress();

private:
    void print(const event::Notice& notice);
    void print(const event::Progress& progress);
    void print(const event::DeviceOpened& opened);
    void print(const event::CaseFinished& finished);

    bool cold_cache_;
    bool shows_progress_ = false;
};

}  // namespace nnbench
