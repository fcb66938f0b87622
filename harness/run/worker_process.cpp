#include "harness/run/worker_process.hpp"

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <utility>

#include <fmt/format.h>
#include <reproc++/reproc.hpp>

#include "harness/core/error.hpp"
#include "harness/run/interrupt.hpp"

namespace nnbench {
namespace {

constexpr reproc::milliseconds poll_interval{50};
/// A driver may take a while to release a device, even in a process that was killed.
constexpr reproc::milliseconds time_to_exit{10'000};

WorkerError error_of(int exit_status) {
    constexpr int first_signal_status = 128;
    if (exit_status <= first_signal_status)
        return {.cause = fmt::format("the worker exited with status {}", exit_status)};
    const int number = exit_status - first_signal_status;
    return {.cause = fmt::format("the worker was ended by signal {} ({}){}", number, strsignal(number),
                                 number == SIGKILL ? ", as when the host runs out of memory" : ""),
            .was_killed = number == SIGKILL};
}

}  // namespace

WorkerProcess::WorkerProcess(const std::vector<std::string>& command_line)
    : process_(std::make_unique<reproc::process>()) {
    // Writing to a worker that has died must be an error, not the end of the run.
    std::signal(SIGPIPE, SIG_IGN);
    reproc::options options;
    // Huge pages make the first touch of a large tensor several times quicker.
    const char* tunables = std::getenv("GLIBC_TUNABLES");
    options.env.extra = std::map<std::string, std::string>{
        {"GLIBC_TUNABLES", tunables != nullptr ? tunables : "glibc.malloc.hugetlb=1"}};
    options.redirect.err.type = reproc::redirect::parent;
    options.stop.first = {reproc::stop::kill, time_to_exit};
    if (const auto error = process_->start(command_line, options)) {
        throw RequestError(
            fmt::format("cannot start {} as a worker: {}", command_line.front(), error.message()));
    }
}

WorkerProcess::~WorkerProcess() {
    stop();
}

std::optional<WorkerError> WorkerProcess::stop() {
    // A clean exit lets the driver save its cache, and a profiler or sanitizer make its report.
    if (!std::exchange(is_idle_, false) || process_->close(reproc::stream::in)) return std::nullopt;
    const auto [status, error] = process_->wait(time_to_exit);
    if (error || status == 0) return std::nullopt;
    return error_of(status);
}

void WorkerProcess::send(const WorkerCommand& command) {
    is_idle_ = false;
    const std::string bytes = encode(command);
    for (std::size_t done = 0; done < bytes.size();) {
        const auto [size, error] =
            process_->write(reinterpret_cast<const std::uint8_t*>(&bytes[done]), bytes.size() - done);
        if (error) return;  // The worker has died, which `receive` will find.
        done += size;
    }
}

std::expected<Reply, WorkerError> WorkerProcess::receive(std::optional<Seconds> limit, Seconds grace) {
    const auto start = std::chrono::steady_clock::now();
    for (;;) {
        throw_if_interrupted();
        if (const auto message = take_message(received_)) {
            Reply item = decode_reply(*message);
            is_idle_ = std::holds_alternative<reply::Done>(item);
            return item;
        }
        if ((process_->poll(reproc::event::out, poll_interval).first & reproc::event::out) != 0) {
            std::array<std::uint8_t, 1 << 14> block{};
            const auto [size, error] = process_->read(reproc::stream::out, block.data(), block.size());
            if (error) return std::unexpected(find_cause_of_death());
            received_.append(block.begin(), block.begin() + size);
        } else if (limit && std::chrono::steady_clock::now() - start > *limit + grace) {
            return std::unexpected(
                WorkerError{Verdict::timeout,
                            fmt::format("it did not finish within {:g} s (see --timeout)", limit->count())});
        }
    }
}

WorkerError WorkerProcess::find_cause_of_death() {
    const auto [status, error] = process_->wait(time_to_exit);
    // A signal to the whole process group is no fault of the kernel's.
    throw_if_interrupted();
    if (error) return {.cause = "the worker stopped answering"};
    return error_of(status);
}

}  // namespace nnbench
