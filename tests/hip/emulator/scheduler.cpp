#include "tests/hip/emulator/scheduler.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <span>

#include <fmt/format.h>

#include "harness/core/error.hpp"
#include "harness/core/host_array.hpp"
#include "harness/verify/prefill.hpp"

// swapcontext makes a system call, which would cost more than most threads do. This saves the registers that
// a callee keeps, and goes on from another stack.
extern "C" void nnbench_switch_stack(void** save, void* resume);
asm(R"(
    .pushsection .text
    .hidden nnbench_switch_stack
    .globl nnbench_switch_stack
nnbench_switch_stack:
    push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx
    pop %rax
    jmp *%rax
    .popsection
)");

namespace nnbench::hip {
namespace {

constexpr int saved_registers = 6;
/// Not a power of two, so that the stacks' tops fall in different cache sets.
constexpr std::size_t stack_words = (128 * 1024 + 320) / sizeof(void*);
/// A program's shared memory is its own here, so the harness cannot fill it. Workgroups get these in turn.
constexpr std::array poisons{unreadable_word, large_positive_word, large_negative_word};
constexpr Index shared_guard_bytes = 1024;

enum class State { ready, at_wave_barrier, at_workgroup_barrier, finished };

struct Fiber {
    uint3 index{};
    void* stack = nullptr;
    State state = State::ready;
    int exchanges = 0;
};

class Workgroup;

/// Kernels call back through plain function pointers, which carry no context.
thread_local Workgroup* running = nullptr;

uint3 narrow(const std::array<Index, 3>& shape) {
    return {static_cast<unsigned>(shape[0]), static_cast<unsigned>(shape[1]),
            static_cast<unsigned>(shape[2])};
}

uint3 position(Index number, const std::array<Index, 3>& shape) {
    return narrow({number % shape[0], number / shape[0] % shape[1], number / shape[0] / shape[1]});
}

std::vector<Index> shuffled(Index count, Random& random) {
    std::vector<Index> order(count);
    std::iota(order.begin(), order.end(), 0);
    for (Index last = count - 1; last > 0; --last) std::swap(order[last], order[random.integer(0, last)]);
    return order;
}

/// The bytes of a word, over and over, by address.
char poison_at(const char& byte, std::uint32_t word) {
    return static_cast<char>(word >> reinterpret_cast<std::uintptr_t>(&byte) % 2 * 8);
}

void poison(std::span<char> memory, std::uint32_t word) {
    for (char& byte : memory) byte = poison_at(byte, word);
}

class Workgroup {
public:
    Workgroup(const NnbenchKernel& kernel, const Launch& launch, void** arguments, int wave_size,
              Random& random)
        : kernel_(kernel),
          launch_(launch),
          arguments_(arguments),
          fibers_(checked_product(launch.workgroup)),
          stacks_(fibers_.size() * stack_words),
          random_(random),
          turn_(random.integer(0, std::ssize(poisons) - 1)) {
        for (Index number = 0; number < std::ssize(fibers_); ++number) {
            fibers_[number].index = position(number, launch.workgroup);
        }
        running = this;
        *kernel.thread = {
            .workgroup_shape = narrow(launch.workgroup),
            .grid = narrow(launch.grid),
            .wave_size = wave_size,
            .wait_for_workgroup = [] { running->pause(State::at_workgroup_barrier); },
            .exchange = [](unsigned long long value) { return running->exchange(value); },
            .fault =
                [](const char* what, const char* file, int line) {
                    running->fault_ = fmt::format("{} at {}:{}", what, file, line);
                    running->pause(State::finished);
                },
        };
    }

    Workgroup(const Workgroup&) = delete;
    Workgroup& operator=(const Workgroup&) = delete;
    ~Workgroup() { running = nullptr; }

    void run(Index number) {
        kernel_.thread->workgroup = position(number, launch_.grid);
        const Index watched =
            std::min<Index>(launch_.dynamic_shared_bytes + shared_guard_bytes, nnbench_shared_bytes);
        const std::uint32_t word = poisons[turn_++ % std::ssize(poisons)];
        poison({kernel_.data_begin, kernel_.dynamic_shared + watched}, word);
        poison({kernel_.dynamic_shared + nnbench_shared_bytes, kernel_.data_end}, word);
        for (std::size_t thread = 0; thread < fibers_.size(); ++thread) start(thread);

        choose_order();
        do {
            for (const Index wave : wave_order_) run_wave(wave);
        } while (release(fibers_, State::at_workgroup_barrier));

        if (std::any_of(kernel_.dynamic_shared + launch_.dynamic_shared_bytes,
                        kernel_.dynamic_shared + watched,
                        [&](const char& byte) { return byte != poison_at(byte, word); })) {
            fail("a write past the dynamic shared memory");
        }
    }

private:
    /// A missing barrier shows only if the reader runs before the writer. Each shuffled order is followed by
    /// its reverse, so two workgroups see every pair of threads both ways.
    void choose_order() {
        is_order_new_ = !is_order_new_;
        if (is_order_new_) {
            wave_order_ = shuffled(ceil_div(std::ssize(fibers_), kernel_.thread->wave_size), random_);
            lane_order_ = shuffled(kernel_.thread->wave_size, random_);
        } else {
            std::ranges::reverse(wave_order_);
            std::ranges::reverse(lane_order_);
        }
    }

    static bool release(std::span<Fiber> fibers, State waiting) {
        bool released = false;
        for (Fiber& fiber : fibers) {
            if (fiber.state != waiting) continue;
            fiber.state = State::ready;
            released = true;
        }
        return released;
    }

    void start(std::size_t thread) {
        void (*const body)() = [] {
            running->kernel_.run(running->arguments_);
            running->pause(State::finished);
        };
        // Below a null return address, as after a call.
        void** entry = reinterpret_cast<void**>(stacks_.data()) + (thread + 1) * stack_words - 2;
        entry[0] = reinterpret_cast<void*>(body);
        entry[1] = nullptr;
        fibers_[thread] = {fibers_[thread].index, static_cast<void*>(entry - saved_registers)};
    }

    /// Until each lane has finished or waits for the workgroup.
    void run_wave(Index wave) {
        const Index first = wave * kernel_.thread->wave_size;
        const Index count = std::min<Index>(kernel_.thread->wave_size, std::ssize(fibers_) - first);
        const auto lanes = std::span(fibers_).subspan(first, count);
        for (;;) {
            for (const Index lane : lane_order_) {
                if (lane < count) resume(first + lane);
            }
            if (!release(lanes, State::at_wave_barrier)) return;
            if (std::ranges::contains(lanes, State::at_workgroup_barrier, &Fiber::state)) {
                fail("a shuffle or wave barrier that only some lanes reach");
            }
        }
    }

    void resume(Index thread) {
        Fiber& fiber = fibers_[thread];
        if (fiber.state != State::ready) return;
        kernel_.thread->index = fiber.index;
        kernel_.thread->number = static_cast<int>(thread);
        nnbench_switch_stack(&scheduler_stack_, fiber.stack);
        if (!fault_.empty()) fail(fault_);
    }

    void pause(State state) {
        Fiber& fiber = fibers_[kernel_.thread->number];
        fiber.state = state;
        nnbench_switch_stack(&fiber.stack, scheduler_stack_);
    }

    /// Two sets of slots take turns, since a lane may give its next value before the others have read its
    /// last.
    const unsigned long long* exchange(unsigned long long value) {
        const int thread = kernel_.thread->number;
        auto& slots = slots_[fibers_[thread].exchanges++ % 2];
        slots[thread] = value;
        pause(State::at_wave_barrier);
        return &slots[thread & -kernel_.thread->wave_size];
    }

    [[noreturn]] void fail(std::string_view what) const {
        const uint3 at = kernel_.thread->workgroup;
        throw DeviceError(
            fmt::format("{}: {}, in workgroup ({}, {}, {})", launch_.program.entry, what, at.x, at.y, at.z));
    }

    const NnbenchKernel& kernel_;
    const Launch& launch_;
    void** arguments_;
    std::vector<Fiber> fibers_;
    HostArray<std::uintptr_t> stacks_;
    std::array<std::array<unsigned long long, nnbench_max_threads>, 2> slots_{};
    void* scheduler_stack_ = nullptr;
    Random& random_;
    Index turn_;  ///< Counts workgroups, from a random start.
    bool is_order_new_ = false;
    std::vector<Index> wave_order_;
    std::vector<Index> lane_order_;
    std::string fault_;
};

}  // namespace

void emulate(const NnbenchKernel& kernel, const Launch& launch, void** arguments, int wave_size,
             Noise noise) {
    Random random(noise);
    Workgroup workgroup(kernel, launch, arguments, wave_size, random);
    for (const Index number : shuffled(checked_product(launch.grid), random)) workgroup.run(number);
}

}  // namespace nnbench::hip
