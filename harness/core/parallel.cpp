#include "harness/core/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <vector>

#include <sched.h>

namespace nnbench {

int thread_count() {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

void parallel_for(Index count, Index grain, const std::function<void(Index, Index)>& work) {
    std::atomic<Index> next = 0;
    std::atomic_flag failed;
    std::exception_ptr failure;
    const auto take_pieces = [&] {
        try {
            for (Index begin = next.fetch_add(grain); begin < count; begin = next.fetch_add(grain)) {
                work(begin, std::min(begin + grain, count));
            }
        } catch (...) {
            next = count;
            if (!failed.test_and_set()) failure = std::current_exception();
        }
    };
    {
        std::vector<std::jthread> helpers;
        const Index threads = std::min<Index>(thread_count(), ceil_div(count, grain));
        for (Index i = 1; i < threads; ++i) helpers.emplace_back(take_pieces);
        take_pieces();
    }
    if (failure) std::rethrow_exception(failure);
}

}  // namespace nnbench
