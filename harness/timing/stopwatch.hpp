#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>

#include "harness/core/backend.hpp"
#include "harness/core/result.hpp"

namespace nnbench {

/// Times work on one backend: the same way for kernels, peers and the probes of the device's limits.
class Stopwatch {
public:
    /// `heartbeat` is called between batches of samples. `device` is for one that knows more than the
    /// backend, such as the size of the cache from another API.
    Stopwatch(Backend& backend, Method method, std::function<void()> heartbeat,
              const DeviceInfo* device = nullptr);

    [[nodiscard]] Backend& backend() const { return backend_; }
    [[nodiscard]] const Method& method() const { return method_; }

    /// Told that the run to be checked comes after so many others.
    using ScheduleCheck = std::function<void(Index other_runs)>;

    /// Before each sample, and outside its time, runs `prelude` and then empties the cache. With
    /// `schedule_check` it ends on a run to be checked, which took little longer than the median that it
    /// gives.
    Timing measure(std::vector<Step> prelude, Bindings bindings, Executable& timed,
                   const ScheduleCheck& schedule_check = {});

    /// After `measure`, whose prelude, bindings and result it takes: the clock during those samples, and each
    /// of the timed steps' resources and own time.
    Profile profile(std::vector<Step> prelude, Bindings bindings, std::span<const Step> steps,
                    const Timing& whole);

    /// Work that is ready to be timed against other work.
    struct Contender {
        Stopwatch& stopwatch;
        std::unique_ptr<Executable> prelude;
        Executable& timed;
    };

    Contender enter(std::vector<Step> prelude, Bindings bindings, Executable& timed);
    /// Samples the two in turn, in a random order, until their ratio is tight or the time is up.
    static TimeRatio time_in_turn(const Contender& earlier, const Contender& later);

private:
    struct Work {
        Executable& prelude;
        Executable& timed;
    };

    struct WarmUp {
        double seconds_each = 0;  ///< That a sample takes, its prelude included.
        /// A run that found the clocks up and outlasted the warm-up is as good a sample as the next.
        std::optional<double> sample_us;
    };

    void read_clock();
    void add_flush(std::vector<Step>& prelude, Bindings& bindings);
    std::vector<double> sample(Work work, Index count);
    bool has_clocks_up();
    WarmUp warm_up(Work work);
    Timing sample_until_tight(Work work, const WarmUp& warm);
    Timing end_on_checked_run(Work work, Timing timing, Index batch, const ScheduleCheck& schedule_check);

    Backend& backend_;
    DeviceInfo device_;
    Method method_;
    std::function<void()> heartbeat_;
    std::unique_ptr<Buffer> flush_buffer_;
    std::optional<ClockRate> clock_;
    std::optional<std::chrono::steady_clock::time_point> last_sample_;
};

}  // namespace nnbench
