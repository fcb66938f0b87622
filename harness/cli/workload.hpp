#pragma once

#include "harness/cli/options.hpp"

namespace nnbench {

/// The devices, cases and kernels that a command line asks for. Making it throws RequestError for all that
/// can be known before a kernel runs.
class Workload {
public:
    Workload(const Options& options, const Registry& registry);
    // The schedules point at the devices and the cases.
    Workload(const Workload&) = delete;
    Workload& operator=(const Workload&) = delete;

    [[nodiscard]] std::span<const Schedule> schedules() const { return schedules_; }
    [[nodiscard]] const std::optional<Shard>& shard() const { return shard_; }
    /// Whether there are manifests, and none of their kernels supports a case of this or any other shard.
    [[nodiscard]] bool leaves_users_kernels_unchecked() const { return leaves_users_kernels_unchecked_; }

private:
    void keep_shard(Shard shard);

    Machine machine_;
    std::optional<Shard> shard_;
    std::vector<SelectedCase> cases_;
    std::vector<Schedule> schedules_;
    bool leaves_users_kernels_unchecked_ = false;
};

}  // namespace nnbench
