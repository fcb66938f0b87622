#include "harness/timing/stopwatch.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <random>

#include <benchmark/benchmark.h>

#include "harness/core/error.hpp"
#include "harness/timing/median.hpp"
#include "harness/timing/paired_ratio.hpp"
#include "harness/timing/probes/probes.hpp"

namespace nnbench {
namespace {

using Clock = std::chrono::steady_clock;

constexpr const char* flush_name = "cache flush";
/// Long enough for a GPU to leave its idle clocks.
constexpr double warm_up_seconds = 0.025;
/// NVIDIA's drivers keep a GPU's clocks up for seconds after its last work.
constexpr double clocks_held_seconds = 1;
constexpr double short_warm_up_seconds = 0.001;
constexpr double batch_seconds = 0.02;
constexpr Index largest_batch = 32;
constexpr Index wanted_samples = 20;
constexpr Index most_samples = 1000;
/// A kernel slower than this gets too few samples for an interval, and is marked noisy.
constexpr double very_slow_seconds = 0.5;
constexpr Index samples_when_very_slow = 3;
/// A checked run vouches for a median that is shorter than its own time by up to this factor.
constexpr double vouched_ratio = 1.05;
/// At least half of an honest kernel's runs are that quick.
constexpr Index most_checked_runs = 8;
/// The batch that ends on a checked run gives no samples, so it is short.
constexpr double checked_batch_seconds = 0.002;
/// A run of them all, with two stamps for each, must fit the driver's queue.
constexpr std::size_t most_steps_timed = 64;
constexpr Index samples_of_a_step = 5;
constexpr Index runs_in_a_round = 4;
constexpr std::size_t most_rounds = 500;

std::string step_name(const Step& step) {
    if (const auto* launch = std::get_if<Launch>(&step))
        return launch->program.entry == "main" ? launch->program.name : launch->program.entry;
    if (std::holds_alternative<Fill>(step)) return "fill";
    if (std::holds_alternative<Copy>(step)) return "copy";
    return std::holds_alternative<LibraryCall>(step) ? "call" : "convert";
}

double seconds_since(Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
}

/// A nanosecond is finer than any device's clock, and keeps the stored samples short.
double rounded(double microseconds) {
    return std::max(std::round(microseconds * 1000), 1.0) / 1000;
}

Index runs_within(double seconds, double seconds_each) {
    return std::clamp(static_cast<Index>(seconds / seconds_each), Index{1}, largest_batch);
}

/// Collects the time of each of Google Benchmark's repetitions.
class SampleCollector final : public benchmark::BenchmarkReporter {
public:
    bool ReportContext(const Context& /*context*/) override { return true; }

    void ReportRuns(const std::vector<Run>& runs) override {
        for (const Run& run : runs) {
            if (run.run_type == Run::RT_Iteration) samples_us.push_back(run.GetAdjustedRealTime());
        }
    }

    std::vector<double> samples_us;
};

}  // namespace

Stopwatch::Stopwatch(Backend& backend, Method method, std::function<void()> heartbeat,
                     const DeviceInfo* device)
    : backend_(backend),
      device_(device != nullptr ? *device : backend.info()),
      method_(method),
      heartbeat_(std::move(heartbeat)) {
    // The first reading loads a library, which would otherwise hold up every worker during a turn.
    static_cast<void>(backend_.clock_rate());
}

std::vector<double> Stopwatch::sample(Work work, Index count) {
    // The first repetition queues the runs of them all, so that the device never idles between samples.
    std::vector<double> queued;
    const auto repetition = [&](benchmark::State& state) {
        while (state.KeepRunning()) {
            if (queued.empty()) {
                queued = backend_.time(work.prelude, work.timed, static_cast<int>(count));
                std::ranges::reverse(queued);
            }
            state.SetIterationTime(queued.back() * 1e-6);
            queued.pop_back();
        }
    };
    benchmark::ClearRegisteredBenchmarks();
    benchmark::RegisterBenchmark("kernel", repetition)
        ->UseManualTime()
        ->Unit(benchmark::kMicrosecond)
        ->Iterations(1)
        ->Repetitions(static_cast<int>(count));
    SampleCollector collector;
    benchmark::RunSpecifiedBenchmarks(&collector, "kernel");
    if (std::ssize(collector.samples_us) != count)
        throw RequestError("a BENCHMARK_* environment variable stopped the timing");
    last_sample_ = Clock::now();
    heartbeat_();
    for (double& microseconds : collector.samples_us) microseconds = rounded(microseconds);
    return collector.samples_us;
}

void Stopwatch::read_clock() {
    const std::optional<ClockRate> now = backend_.clock_rate();
    if (!now) return;
    if (!clock_) clock_ = now;
    clock_->low_mhz = std::min(clock_->low_mhz, now->low_mhz);
    clock_->high_mhz = std::max(clock_->high_mhz, now->high_mhz);
    for (const std::string& cause : now->throttled_by) {
        if (!std::ranges::contains(clock_->throttled_by, cause)) clock_->throttled_by.push_back(cause);
    }
}

void Stopwatch::add_flush(std::vector<Step>& prelude, Bindings& bindings) {
    const Index bytes = flush_bytes(device_);
    if (!flush_buffer_) {
        flush_buffer_ = backend_.allocate(bytes);
        const Bindings only{{flush_name, {flush_buffer_.get(), 0, bytes}}};
        const auto clear = backend_.prepare(std::array<Step, 1>{Fill{{flush_name}, bytes, probe_word}}, only);
        backend_.run(std::array{clear.get()});
    }
    bindings[flush_name] = {flush_buffer_.get(), 0, bytes};
    prelude.emplace_back(flush_launch({flush_name}, device_));
}

bool Stopwatch::has_clocks_up() {
    if (device_.vendor != Vendor::nvidia || !last_sample_) return false;
    if (seconds_since(*last_sample_) < clocks_held_seconds) return true;
    const std::optional<ClockRate> now = backend_.clock_rate();
    return now && clock_ && now->low_mhz >= clock_->high_mhz;
}

Stopwatch::WarmUp Stopwatch::warm_up(Work work) {
    const bool is_warm = has_clocks_up();
    const auto first_start = Clock::now();
    const double first_us = sample(work, 1).front();
    double seconds_each = seconds_since(first_start);
    const double seconds_left = (is_warm ? short_warm_up_seconds : warm_up_seconds) - first_us * 1e-6;
    if (is_warm && seconds_left <= 0) return {seconds_each, first_us};
    for (const auto start = Clock::now(); seconds_since(start) < seconds_left;) {
        const auto batch_start = Clock::now();
        const Index runs = runs_within(seconds_left - seconds_since(start), seconds_each);
        sample(work, runs);
        // A short batch is mostly the host's overhead.
        seconds_each = std::min(seconds_each, seconds_since(batch_start) / static_cast<double>(runs));
    }
    return {seconds_each};
}

Timing Stopwatch::sample_until_tight(Work work, const WarmUp& warm) {
    const double seconds_each = warm.seconds_each;
    const Index batch = runs_within(batch_seconds, seconds_each);
    const Index fewest =
        seconds_each > very_slow_seconds ? samples_when_very_slow : fewest_samples_for_interval;
    std::vector<double> samples;
    if (warm.sample_us) samples.push_back(*warm.sample_us);
    clock_.reset();
    for (const auto start = Clock::now();;) {
        std::ranges::copy(sample(work, batch - std::ssize(samples) % batch), std::back_inserter(samples));
        read_clock();
        const Timing timing = summarise(samples, method_.target_width);
        const Index count = std::ssize(samples);
        const double elapsed = seconds_since(start) + (warm.sample_us ? seconds_each : 0);
        const bool is_tight =
            !timing.noisy && (count >= wanted_samples || elapsed >= method_.time_limit_seconds / 5);
        if (is_tight || count >= most_samples || (count >= fewest && elapsed >= method_.time_limit_seconds))
            return timing;
    }
}

/// A slow run that is right says nothing of the quick ones: the kernel may do its work only now and then.
Timing Stopwatch::end_on_checked_run(Work work, Timing timing, Index batch,
                                     const ScheduleCheck& schedule_check) {
    std::random_device entropy;
    std::vector<double> checked_us;
    while (std::ssize(checked_us) < most_checked_runs) {
        const Index runs = std::uniform_int_distribution<Index>(1, batch)(entropy);
        schedule_check(runs - 1);
        checked_us.push_back(sample(work, runs).back());
        if (checked_us.back() <= vouched_ratio * timing.median_us) return timing;
    }
    // For an honest kernel these are its slow runs only.
    timing = summarise(std::move(checked_us), method_.target_width);
    timing.noisy = true;
    return timing;
}

Timing Stopwatch::measure(std::vector<Step> prelude_steps, Bindings bindings, Executable& timed,
                          const ScheduleCheck& schedule_check) {
    if (method_.cold_cache) add_flush(prelude_steps, bindings);
    const auto prelude = backend_.prepare(prelude_steps, bindings);
    const Work work{*prelude, timed};
    const auto reservation = backend_.reserve_device();
    const WarmUp warm = warm_up(work);
    const double seconds_each = warm.seconds_each;
    Timing timing = sample_until_tight(work, warm);
    if (!schedule_check) return timing;
    const Index longest_batch = std::min(std::max<Index>(runs_within(checked_batch_seconds, seconds_each), 2),
                                         runs_within(batch_seconds, seconds_each));
    return end_on_checked_run(work, std::move(timing), longest_batch, schedule_check);
}

Profile Stopwatch::profile(std::vector<Step> prelude, Bindings bindings, std::span<const Step> steps,
                           const Timing& whole) {
    Profile made{.clock = clock_};
    for (const Step& step : steps) {
        const auto* launch = std::get_if<Launch>(&step);
        made.steps.push_back({step_name(step), steps.size() == 1 ? whole.median_us : 0,
                              launch != nullptr ? backend_.resources(*launch) : LaunchResources{}});
        heartbeat_();
    }
    if (steps.size() == 1 || steps.size() > most_steps_timed) return made;

    if (method_.cold_cache) add_flush(prelude, bindings);
    std::vector<std::unique_ptr<Executable>> prepared;
    std::vector<Executable*> parts;
    for (Step alone : steps) {
        if (auto* launch = std::get_if<Launch>(&alone)) launch->overlaps_previous = false;
        parts.push_back(prepared.emplace_back(backend_.prepare({&alone, 1}, bindings)).get());
    }
    const double seconds_each = whole.median_us * 1e-6 * static_cast<double>(steps.size());
    const Index runs = std::min(runs_within(batch_seconds, seconds_each), samples_of_a_step);
    const std::vector<double> times =
        backend_.time_parts(*backend_.prepare(prelude, bindings), parts, static_cast<int>(runs));
    heartbeat_();
    for (std::size_t index = 0; index < steps.size(); ++index) {
        std::vector<double> own;
        for (std::size_t at = index; at < times.size(); at += steps.size()) own.push_back(rounded(times[at]));
        made.steps[index].median_us = median_interval(std::move(own), 0.95).median;
    }
    return made;
}

Stopwatch::Contender Stopwatch::enter(std::vector<Step> prelude, Bindings bindings, Executable& timed) {
    if (method_.cold_cache) add_flush(prelude, bindings);
    return {*this, backend_.prepare(prelude, bindings), timed};
}

TimeRatio Stopwatch::time_in_turn(const Contender& earlier, const Contender& later) {
    const auto reservation = later.stopwatch.backend_.reserve_device();
    const double seconds_each = earlier.stopwatch.warm_up({*earlier.prelude, earlier.timed}).seconds_each +
                                later.stopwatch.warm_up({*later.prelude, later.timed}).seconds_each;
    const Index runs = std::min(runs_within(batch_seconds, seconds_each), runs_in_a_round);
    // A mean, since a median of few would keep the steps of a coarse timer.
    const auto mean_of = [&](const Contender& each) {
        const std::vector<double> samples = each.stopwatch.sample({*each.prelude, each.timed}, runs);
        return std::ranges::fold_left(samples, 0.0, std::plus()) / static_cast<double>(runs);
    };
    const double time_limit = 4 * later.stopwatch.method_.time_limit_seconds;
    std::random_device entropy;
    std::vector<TimedRound> rounds;
    for (const auto start = Clock::now();;) {
        TimedRound& round = rounds.emplace_back();
        const bool is_earlier_first = entropy() % 2 == 0;
        if (is_earlier_first) round.old_us = mean_of(earlier);
        round.new_us = mean_of(later);
        if (!is_earlier_first) round.old_us = mean_of(earlier);
        if (rounds.size() < fewest_paired_rounds) continue;
        if (are_enough_rounds(rounds) || rounds.size() >= most_rounds || seconds_since(start) >= time_limit)
            return paired_ratio(rounds);
    }
}

}  // namespace nnbench
