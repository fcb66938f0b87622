#pragma once

#include <functional>
#include <span>
#include <string>
#include <variant>

#include "harness/core/result.hpp"

// What a run tells its caller while it goes on. An event's references last until the handler returns.
namespace nnbench {
namespace event {

/// One line that the user should read, and that does not stop the run.
struct Notice {
    std::string text;
};

struct Progress {
    std::size_t number = 0;
    std::size_t total = 0;
    std::string what;
};

/// Its limits have been measured, and its cases follow.
struct DeviceOpened {
    const DeviceRecord& device;
};

/// Every result of one case on one device, with failures shrunk.
struct CaseFinished {
    std::span<const Result> results;
    const DeviceRecord& device;
};

}  // namespace event

using Event = std::variant<event::Notice, event::Progress, event::DeviceOpened, event::CaseFinished>;

/// Called from any thread, and one call at a time.
using EventHandler = std::function<void(const Event&)>;

}  // namespace nnbench
