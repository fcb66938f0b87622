#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "harness/core/registry.hpp"
#include "harness/run/job.hpp"

// What a worker process and its parent say to each other. Each message is its length, then MessagePack.
namespace nnbench {

struct LimitsCommand {
    Api api = Api::vulkan;
    Method method;
};

/// The jobs that come next, in order.
struct PrefetchCommand {
    std::vector<Job> jobs;
};

using WorkerCommand = std::variant<Job, LimitsCommand, PrefetchCommand>;

namespace reply {

/// The named kernel is on the device, or has just made progress there. Its time limit starts anew.
struct Running {
    std::string kernel;
    /// A function is being called for the first time on this case, when it may compile and tune.
    bool may_compile = false;

    bool operator==(const Running&) const = default;
};
/// Work in the driver that belongs to no one kernel, such as compiling them all at once.
struct Preparing {};
/// Work on the host, which no time limit applies to.
struct Computing {};
/// Another worker has the device.
struct Waiting {};
/// The request cannot be carried out.
struct Refused {
    std::string cause;
};
/// An error outside any kernel. The worker then exits.
struct Failed {
    std::string cause;
};
/// A kernel has failed a check. Its final result follows, unless the worker ends first.
struct Failing {
    Result result;
};
struct Done {};

}  // namespace reply

using Reply = std::variant<reply::Running, reply::Preparing, reply::Computing, reply::Waiting, reply::Refused,
                           reply::Failed, reply::Failing, reply::Done, Result, Limits>;

std::string encode(const WorkerCommand& command);
std::string encode(const Reply& item);
WorkerCommand decode_command(std::string_view message, const Registry& registry);
Reply decode_reply(std::string_view message);

/// Removes the first whole message from the bytes received so far, if there is one.
std::optional<std::string> take_message(std::string& received);

}  // namespace nnbench
