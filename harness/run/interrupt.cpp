#include "harness/run/interrupt.hpp"

#include <atomic>
#include <csignal>
#include <ctime>
#include <initializer_list>

namespace nnbench {
namespace {

// A signal handler can reach nothing but globals.
std::atomic<int> noted_signal = 0;
std::atomic<long> noted_at_ms = 0;

/// `timeout` and job schedulers signal a process and then its group, which is still one request.
constexpr long same_request_ms = 500;

void note_signal(int number) {
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC, &now);
    const long now_ms = now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
    if (long first_ms = 0; noted_at_ms.compare_exchange_strong(first_ms, now_ms)) {
        noted_signal = number;
    } else if (now_ms - first_ms > same_request_ms) {
        std::signal(number, SIG_DFL);
        std::raise(number);
    }
}

}  // namespace

void defer_interrupts() {
    struct sigaction action{};
    action.sa_handler = note_signal;
    action.sa_flags = SA_RESTART;
    for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
}

void throw_if_interrupted() {
    if (const int number = noted_signal; number != 0) throw Interrupted(number);
}

}  // namespace nnbench
