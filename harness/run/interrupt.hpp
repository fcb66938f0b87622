#pragma once

#include <exception>

namespace nnbench {

/// Thrown where a run waits, once Ctrl-C or a request to terminate has come.
struct Interrupted : std::exception {
    explicit Interrupted(int number) : signal(number) {}

    /// As a shell reports a process that a signal ended.
    [[nodiscard]] int exit_status() const { return 128 + signal; }

    int signal;
};

/// From now on the first such signal is only noted, so that the finished results can be written.
/// Another, half a second or more later, ends the process at once.
void defer_interrupts();

void throw_if_interrupted();

}  // namespace nnbench
