#pragma once

#include <chrono>
#include <expected>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/run/messages.hpp"

namespace reproc {
class process;
}

namespace nnbench {

/// Why a worker stopped answering.
struct WorkerError {
    Verdict verdict = Verdict::crash;
    std::string cause;
    bool was_killed = false;  ///< By SIGKILL, from outside.
};

/// A worker is killed with this object, and with the thread that made it.
class WorkerProcess {
public:
    using Seconds = std::chrono::duration<double>;

    explicit WorkerProcess(const std::vector<std::string>& command_line);
    ~WorkerProcess();

    void send(const WorkerCommand& command);
    /// Waits for the next message, for at most `limit` and `grace` if there is a limit. Throws Interrupted.
    std::expected<Reply, WorkerError> receive(std::optional<Seconds> limit, Seconds grace);
    /// Lets an idle worker exit, and tells if it did so badly. One that lingers is no error.
    std::optional<WorkerError> stop();

private:
    WorkerError find_cause_of_death();

    std::unique_ptr<reproc::process> process_;
    std::string received_;
    bool is_idle_ = true;
};

}  // namespace nnbench
