#include "harness/io/priority.hpp"

#include <cstdint>

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace nnbench {
namespace {

/// The argument of sched_setattr(2), which glibc declares only from 2.41.
struct SchedulingAttributes {
    std::uint32_t size = sizeof(SchedulingAttributes);
    std::uint32_t policy = SCHED_BATCH;
    std::uint64_t flags = 0;
    std::int32_t nice = 0;
    std::uint32_t priority = 0;
    std::uint64_t runtime_ns = 0;
    std::uint64_t deadline_ns = 0;
    std::uint64_t period_ns = 0;
};

}  // namespace

void yield_to_other_threads(int niceness) {
    // A nice thread still runs to the end of its slice. From Linux 6.12, one that wakes with a shorter slice
    // takes the core at once.
    const SchedulingAttributes attributes{.nice = nice(niceness), .runtime_ns = 10'000'000};
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace nnbench
