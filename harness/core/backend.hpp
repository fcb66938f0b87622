#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/core/device.hpp"
#include "harness/core/plan.hpp"
#include "harness/core/profile.hpp"

namespace nnbench {

/// Device memory that starts at a multiple of 256 bytes. Transfers are complete when they return.
class Buffer {
public:
    virtual ~Buffer() = default;

    virtual void write(Index offset, std::span<const std::byte> bytes) = 0;
    virtual void read(Index offset, std::span<std::byte> bytes) = 0;
};

struct BufferView {
    Buffer* buffer = nullptr;
    Index offset = 0;
    Index bytes = 0;
};

/// What the names in a plan's BufferRefs stand for.
using Bindings = std::map<std::string, BufferView, std::less<>>;

/// Steps that are compiled and bound. It must not outlive its buffers or its backend.
class Executable {
public:
    virtual ~Executable() = default;

    /// How `Backend::time` has timed it.
    [[nodiscard]] virtual TimingMethod timing_method() const { return TimingMethod::queued; }
};

/// Waits for a turn on a device that is shared. The turn lasts while the result lives.
using TakeTurn = std::function<std::shared_ptr<void>()>;

/// Runs and times steps on one device. It knows nothing about any operation. A failed driver call
/// throws DeviceError, and source that does not compile throws RequestError with the compiler's message.
class Backend {
public:
    virtual ~Backend() = default;

    [[nodiscard]] virtual const DeviceInfo& info() const = 0;
    [[nodiscard]] virtual std::unique_ptr<Buffer> allocate(Index bytes) = 0;

    /// Compiles the launches' programs in parallel, so that `prepare` finds them ready. It leaves errors
    /// for `prepare` to report against the kernel that they belong to.
    virtual void precompile(std::span<const Launch* const> launches) = 0;
    [[nodiscard]] virtual std::unique_ptr<Executable> prepare(std::span<const Step> steps,
                                                              const Bindings& bindings) = 0;

    /// Runs them in order, each after the last has finished, and waits.
    virtual void run(std::span<Executable* const> sequence) = 0;

    /// Runs `prelude` then the `parts`, `count` times over, and gives the device's own time for each run of a
    /// part, in microseconds and in the order in which they ran. The work is queued before it starts, so no
    /// host gap is inside.
    [[nodiscard]] virtual std::vector<double> time_parts(Executable& prelude,
                                                         std::span<Executable* const> parts, int count) = 0;
    [[nodiscard]] std::vector<double> time(Executable& prelude, Executable& timed, int count) {
        return time_parts(prelude, std::array{&timed}, count);
    }
    /// While the result lives, the run's other workers keep off the device.
    [[nodiscard]] virtual std::shared_ptr<void> reserve_device() { return nullptr; }
    /// Transfers then take a turn while bytes cross the bus, and none for the host's own copies.
    virtual void guard_transfers(const TakeTurn& /*take_turn*/) {}

    /// As the driver tells them. The launch has been prepared before.
    [[nodiscard]] virtual LaunchResources resources(const Launch& /*launch*/) { return {}; }
    /// The clock at this moment, where the driver tells it.
    [[nodiscard]] virtual std::optional<ClockRate> clock_rate() { return std::nullopt; }
};

/// A device as one API sees it, and the way to open it.
struct Adapter {
    DeviceInfo info;
    std::function<std::unique_ptr<Backend>()> open;
};

struct Discovery {
    std::vector<Adapter> adapters;
    /// Why a platform, or a device that was seen, cannot be used: one line each.
    std::vector<std::string> absences;
    /// Cards that the driver shows, and that have no adapter.
    std::vector<DeviceInfo> unusable;
};

}  // namespace nnbench
