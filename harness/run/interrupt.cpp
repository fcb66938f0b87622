#include "harness/run/interrupt.hpp"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace nnbench {
namespace {

// A signal handler can reach nothing but a global.
std::atomic<int> noted_signal = 0;

void note_signal(int number) {
    noted_signal = number;
}

}  // namespace

void defer_interrupts() {
    struct sigaction action{};
    action.sa_handler = note_signal;
    action.sa_flags = SA_RESTART | SA_RESETHAND;
    for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
    // Writing to a worker that has died must be an error, not the end of the run.
    std::signal(SIGPIPE, SIG_IGN);
}

void throw_if_interrupted() {
    if (const int number = noted_signal; number != 0) throw Interrupted(number);
}

}  // namespace nnbench
