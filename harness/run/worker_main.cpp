#include "harness/run/worker_main.hpp"

#include <algorithm>
#include <csignal>
#include <cstdio>

#include <fcntl.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "harness/backends/host/backend.hpp"
#include "harness/core/error.hpp"
#include "harness/core/host_array.hpp"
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
    keep_freed_host_arrays();
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
    // Other threads' heaps would grow a few pages at a time, and so never get huge ones.
    mallopt(M_TOP_PAD, 64 << 20);
}

/// Drivers and kernels print too, so they get the standard error and the messages get their own stream.
std::FILE* take_standard_output() {
    std::FILE* messages = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "wb");
    dup2(STDERR_FILENO, STDOUT_FILENO);
    return messages;
}

/// A function that reads the standard input finds it empty.
int take_standard_input() {
    const int commands = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    const int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    close(nothing);
    return commands;
}

std::optional<std::string> next_message(int commands, std::string& received) {
    for (std::array<char, 4096> block{};;) {
        if (auto message = take_message(received)) return message;
        const ssize_t size = read(commands, block.data(), block.size());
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

void serve(int commands, OpenDevice& device, LookAhead& look_ahead, const Registry& registry,
           PythonWorker& python) {
    std::string received;
    while (const auto message = next_message(commands, received)) {
        WorkerCommand command = decode_command(*message, registry);
        if (const auto* job = std::get_if<Job>(&command)) {
            python.may_capture = job->settings.may_capture;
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

void serve_as_worker(std::span<const std::string> arguments, Registry registry, PythonRuntime* python) {
    const std::string& device_name = arguments.front();
    set_up_process();
    const int commands = take_standard_input();
    const auto send = [messages = take_standard_output()](const Reply& item) {
        const std::string bytes = encode(item);
        if (std::fwrite(bytes.data(), 1, bytes.size(), messages) != bytes.size() ||
            std::fflush(messages) != 0)
            std::_Exit(1);
    };
    report_errors(send, [&] {
        Machine machine = find_devices();
        if (python != nullptr) add_host_adapter(machine);
        const auto found = std::ranges::find(machine.devices, device_name, &Device::name);
        if (found == machine.devices.end()) throw DeviceError(device_name + " no longer answers");
        OpenDevice device(*found, send, DeviceSharing::from_arguments(arguments.subspan(1)));
        const auto sources = KernelSources::from_arguments(arguments.subspan(1));
        PythonWorker python_worker{python, std::bind_front(&OpenDevice::allow_compiling, &device)};
        PythonKernels functions{.is_cpu = found->is_cpu(), .worker = &python_worker};
        if (python != nullptr)
            functions.declared =
                parse_declarations(python->declare(sources.in_python().to_arguments(), functions.is_cpu));
        add_user_kernels(registry, sources, functions);
        LookAhead look_ahead(device);
        // The parent must hear of an error before the look-ahead's thread is waited for.
        report_errors(send, [&] { serve(commands, device, look_ahead, registry, python_worker); });
    });
}

}  // namespace nnbench
