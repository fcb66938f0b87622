#pragma once

#include <vector>

#include "harness/core/case.hpp"
#include "harness/verify/guarded_buffer.hpp"

namespace nnbench {

/// What a run left on the device.
struct Observation {
    Snapshots outputs;
    /// A changed guard band or input.
    std::optional<Failure> stray_write;
};

/// A case's tensors on one backend, which its kernels use in turn.
class Arena {
public:
    Arena(Backend& backend, const Case& problem);

    [[nodiscard]] Backend& backend() const { return backend_; }
    [[nodiscard]] const Bindings& bindings() const { return bindings_; }

    /// Makes the device hold `inputs`. It uploads only the state, unless they were forgotten or damaged.
    void load(const Tensors& inputs);
    /// Call it before the inputs that were loaded are changed or destroyed.
    void forget_inputs() { loaded_ = nullptr; }
    /// Tells that the device's own work has put these inputs there.
    void assume_loaded(const Tensors& inputs) { loaded_ = &inputs; }

    /// The tensors that are read, state included.
    [[nodiscard]] std::vector<TensorSpec> inputs() const;
    /// Steps that set every output to `word`, whose two halves are the same.
    [[nodiscard]] std::vector<Step> fill_outputs(std::uint32_t word) const;
    /// Binds memory of the harness's own, unless it is there already. The name holds a space, as no tensor's
    /// does.
    BufferView add_scratch(const std::string& name, Index bytes);

    [[nodiscard]] Observation observe();

private:
    Backend& backend_;
    /// A small case's tensors share one buffer, so that one transfer reads them all into `image_`.
    std::shared_ptr<Buffer> shared_;
    HostArray<std::byte> image_;
    std::vector<GuardedBuffer> tensors_;
    std::vector<std::unique_ptr<Buffer>> scratch_;
    Bindings bindings_;
    const Tensors* loaded_ = nullptr;
};

}  // namespace nnbench
