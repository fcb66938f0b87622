#pragma once

#include <chrono>

namespace nnbench {

/// Adds the seconds for which it lives to one of a result's Phases.
class PhaseTimer {
public:
    explicit PhaseTimer(double& phase) : phase_(phase) {}
    PhaseTimer(const PhaseTimer&) = delete;
    PhaseTimer& operator=(const PhaseTimer&) = delete;
    ~PhaseTimer() { phase_ += std::chrono::duration<double>(Clock::now() - start_).count(); }

private:
    using Clock = std::chrono::steady_clock;

    double& phase_;
    Clock::time_point start_ = Clock::now();
};

}  // namespace nnbench
