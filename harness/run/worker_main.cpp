#include "harness/run/worker_main.hpp"

#include <algorithm>
#include <csignal>
#include <cstdio>

#include <fcntl.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "harness/core/error.hpp"
#include "harness/run/case_runner.hpp"
#include "harness/run/user_kernels.hpp"
#include "harness/timing/limits.hpp"

namespace nnbench {
namespace {

void set_up_process() {
    // The parent decides what Ctrl-C means, and no worker outlives it.
    std::signal(SIGINT, SIG_IGN);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // A crash is a result here, and its core would hold gigabytes of tensors.
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    // Reuse freed tensors: faulting in fresh pages takes longer than comparing them.
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
}

/// Drivers and kernels print too, so they get the standard error and the messages get their own stream.
std::FILE* take_standard_output() {
    std::FILE* messages = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "wb");
    dup2(STDERR_FILENO, STDOUT_FILENO);
    return messages;
}

std::optional<std::string> next_message(std::string& received) {
    for (std::array<char, 4096> block{};;) {
        if (auto message = take_message(received)) return message;
        const ssize_t size = read(STDIN_FILENO, block.data(), block.size());
        if (size <= 0) return std::nullopt;
        received.append(block.data(), size);
    }
}

void report_errors(const std::function<void(const Reply&)>& send, const std::function<void()>& work) {
    try {
        work();
    } catch (const RequestError& error) {
        send(reply::Refused{error.what()});
    } catch (const std::exception& error) {
        send(reply::Failed{error.what()});
    }
}

void serve(OpenDevice& device, LookAhead& look_ahead, const Registry& registry) {
    std::string received;
    while (const auto message = next_message(received)) {
        WorkerCommand command = decode_command(*message, registry);
        if (const auto* job = std::get_if<Job>(&command)) {
            run_case(*job, device, look_ahead.take(*job));
        } else if (auto* prefetch = std::get_if<PrefetchCommand>(&command)) {
            look_ahead.announce(std::move(prefetch->jobs));
        } else {
            const auto& [api, method] = std::get<LimitsCommand>(command);
            device.tell(measure_limits(device.stopwatch(api, method)));
        }
        device.tell(reply::Done{});
    }
}

}  // namespace

void serve_as_worker(std::span<const std::string> arguments, Registry registry) {
    const std::string& device_name = arguments.front();
    set_up_process();
    const auto send = [messages = take_standard_output()](const Reply& item) {
        const std::string bytes = encode(item);
        if (std::fwrite(bytes.data(), 1, bytes.size(), messages) != bytes.size() ||
            std::fflush(messages) != 0)
            std::_Exit(1);
    };
    report_errors(send, [&] {
        add_user_kernels(registry, KernelSources::from_arguments(arguments.subspan(1)));
        const Machine machine = find_devices();
        const auto found = std::ranges::find(machine.devices, device_name, &Device::name);
        if (found == machine.devices.end()) throw DeviceError(device_name + " no longer answers");
        OpenDevice device(*found, send);
        LookAhead look_ahead(device);
        // The parent must hear of an error before the look-ahead's thread is waited for.
        report_errors(send, [&] { serve(device, look_ahead, registry); });
    });
    std::exit(0);
}

}  // namespace nnbench
