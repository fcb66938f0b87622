#include "harness/run/shared_backend.hpp"

#include <algorithm>
#include <ranges>

namespace nnbench {
namespace {

/// The driver clears freed memory on the device.
struct DeleteInTurn {
    DeviceLock* lock;  ///< Null if there is no such memory.

    void operator()(const auto* owned) const {
        const auto turn = lock != nullptr ? lock->take(DeviceUse::transfer) : nullptr;
        delete owned;
    }
};

/// Whether its executable may own small buffers, or a library's.
bool may_own_memory(const Step& step) {
    if (std::holds_alternative<Fill>(step)) return false;
    const auto* launch = std::get_if<Launch>(&step);
    if (launch == nullptr || !launch->bindings.empty()) return true;
    return std::ranges::any_of(launch->arguments, [](const Argument& argument) {
        const auto* buffer = std::get_if<BufferRef>(&argument);
        return buffer != nullptr && !buffer->contents.empty();
    });
}

class SharedBuffer final : public Buffer {
public:
    SharedBuffer(std::unique_ptr<Buffer> inner, DeviceLock& lock) : inner_(inner.release(), {&lock}) {}

    [[nodiscard]] Buffer* inner() const { return inner_.get(); }

    void write(Index offset, std::span<const std::byte> bytes) override { inner_->write(offset, bytes); }
    void read(Index offset, std::span<std::byte> bytes) override { inner_->read(offset, bytes); }

private:
    std::unique_ptr<Buffer, DeleteInTurn> inner_;
};

class SharedExecutable final : public Executable {
public:
    SharedExecutable(std::unique_ptr<Executable> inner, DeviceLock* lock) : inner_(inner.release(), {lock}) {}

    [[nodiscard]] Executable* inner() const { return inner_.get(); }
    [[nodiscard]] TimingMethod timing_method() const override { return inner_->timing_method(); }

private:
    std::unique_ptr<Executable, DeleteInTurn> inner_;
};

Executable* unwrapped(Executable* shared) {
    return static_cast<SharedExecutable*>(shared)->inner();
}

std::vector<Executable*> all_unwrapped(std::span<Executable* const> shared) {
    return shared | std::views::transform(unwrapped) | std::ranges::to<std::vector>();
}

class SharedBackend final : public Backend {
public:
    SharedBackend(std::unique_ptr<Backend> inner, DeviceLock& lock) : inner_(std::move(inner)), lock_(lock) {
        inner_->guard_transfers([&lock] { return lock.take(DeviceUse::transfer); });
    }

    [[nodiscard]] const DeviceInfo& info() const override { return inner_->info(); }

    std::unique_ptr<Buffer> allocate(Index bytes) override {
        const auto turn = lock_.take(DeviceUse::transfer);
        return std::make_unique<SharedBuffer>(inner_->allocate(bytes), lock_);
    }

    void precompile(std::span<const Launch* const> launches) override { inner_->precompile(launches); }

    std::unique_ptr<Executable> prepare(std::span<const Step> steps, const Bindings& bindings) override {
        Bindings inner_bindings = bindings;
        for (auto& [name, view] : inner_bindings) {
            if (view.buffer != nullptr) view.buffer = static_cast<SharedBuffer*>(view.buffer)->inner();
        }
        const auto turn = lock_.take(DeviceUse::transfer);
        return std::make_unique<SharedExecutable>(
            inner_->prepare(steps, inner_bindings),
            std::ranges::any_of(steps, may_own_memory) ? &lock_ : nullptr);
    }

    void run(std::span<Executable* const> sequence) override {
        const auto turn = lock_.take(DeviceUse::launch);
        inner_->run(all_unwrapped(sequence));
    }

    std::vector<double> time_parts(Executable& prelude, std::span<Executable* const> parts,
                                   int count) override {
        const auto turn = reserve_device();
        return inner_->time_parts(*unwrapped(&prelude), all_unwrapped(parts), count);
    }

    std::shared_ptr<void> reserve_device() override { return lock_.take(DeviceUse::timing); }
    LaunchResources resources(const Launch& launch) override { return inner_->resources(launch); }
    std::optional<ClockRate> clock_rate() override { return inner_->clock_rate(); }

private:
    std::unique_ptr<Backend> inner_;
    DeviceLock& lock_;
};

}  // namespace

std::unique_ptr<Backend> open_shared(const Adapter& adapter, DeviceLock& lock) {
    const auto turn = lock.take(DeviceUse::transfer);
    return std::make_unique<SharedBackend>(adapter.open(), lock);
}

}  // namespace nnbench
