#pragma once

#include <map>
#include <vector>

#include "harness/core/case.hpp"
#include "harness/timing/probes/digest.hpp"
#include "harness/verify/guarded_buffer.hpp"

namespace nnbench {

/// What a run left on the device.
struct Observation {
    Snapshots outputs;
    /// A changed guard band, gap or input.
    std::optional<Failure> stray_write;
};

/// Which tensors are read back after a run. The checks see the same either way.
enum class Readback {
    all,
    /// Those whose digest, which the device computes, differs from the one that they had when last seen.
    changed,
};

/// The quicker one for this case and device.
Readback best_readback(const Case& problem, const DeviceInfo& device);

/// The plan's placements as a device can hold them: a tensor that a descriptor binds starts at a multiple of
/// 256 bytes, the largest alignment that Vulkan may ask for.
Placements bindable_placements(const Plan& plan);

/// A case's tensors on one backend. The kernels that have these placements use it in turn.
class Arena {
public:
    /// By a tensor's name.
    using Digests = std::map<std::string, Digest>;

    Arena(Backend& backend, const Case& problem, const Placements& placements = {},
          Readback readback = Readback::all);

    [[nodiscard]] Backend& backend() const { return backend_; }
    [[nodiscard]] const Bindings& bindings() const { return bindings_; }
    /// The tensor's memory from the start of its first guard band, which is a multiple of 256 bytes.
    [[nodiscard]] static BufferRef room_of(const TensorSpec& tensor) { return {"room of " + tensor.name}; }
    /// An input's dense copy, padded with zeros to a whole vector.
    [[nodiscard]] static BufferRef original_of(const TensorSpec& tensor) {
        return {"original " + tensor.name};
    }
    /// The tensors that are read, state included.
    [[nodiscard]] std::vector<const GuardedBuffer*> inputs() const;

    /// Readies `inputs` for the next run. Unless they were forgotten or damaged, it uploads only state that
    /// has no original.
    void load(const Tensors& inputs);
    /// Loads them and keeps copies on the device, from which `observe` restores the inputs and the state.
    void keep_originals(const Tensors& originals);
    /// Call it before the inputs that were loaded are changed or destroyed.
    void forget_inputs() { loaded_ = nullptr; }
    /// Undoes whatever a kernel may have damaged.
    void repair();

    /// Steps that set every output to `word`, whose two halves are the same.
    [[nodiscard]] std::vector<Step> fill_outputs(std::uint32_t word) const;
    /// A step that sets the tensor's elements to those of a dense one on the device.
    [[nodiscard]] Step copy_into(const GuardedBuffer& tensor, const BufferRef& dense) const;
    /// Binds memory of the harness's own, unless it is there already. The name holds a space, as no tensor's
    /// does.
    BufferView add_scratch(const std::string& name, Index bytes);
    /// Memory for one holder at a time. A later call may give it again.
    [[nodiscard]] std::shared_ptr<Buffer> lend_workspace(Index bytes);

    /// Runs `work` on the inputs that were loaded, in one turn on the device.
    [[nodiscard]] Observation observe(std::vector<Executable*> work = {});
    /// After `work`. Empty with Readback::all.
    [[nodiscard]] Digests take_digests(std::vector<Executable*> work = {});
    /// From the digests after a run on their variation with this key, which the device made itself.
    [[nodiscard]] Observation observe_variation(const Digests& digests, const Tensors& varied,
                                                std::uint32_t key);

private:
    [[nodiscard]] Observation observe(const Digests& digests, const Tensors& inputs, Digests& intact_inputs);

    Backend& backend_;
    /// Where everything is read back, a small case's tensors share one buffer, and one transfer fills
    /// `image_`.
    std::shared_ptr<Buffer> shared_;
    HostArray<std::byte> image_;
    std::vector<GuardedBuffer> tensors_;
    std::vector<std::unique_ptr<Buffer>> scratch_;
    std::shared_ptr<Buffer> workspace_;
    Index workspace_bytes_ = 0;
    Bindings bindings_;
    std::unique_ptr<Executable> digest_tensors_;

    const Tensors* loaded_ = nullptr;
    /// From the originals of the inputs that were last loaded, if they were kept.
    std::unique_ptr<Executable> restore_inputs_;
    /// These and the digests below are of contents that passed the memory check.
    Digests loaded_digests_;
    std::optional<std::uint32_t> varied_key_;
    Digests varied_digests_;
    /// Each output as it was last read.
    Snapshots outputs_;
    Digests output_digests_;
};

/// Launches with the programs that such an arena needs, to compile them ahead.
std::vector<Step> arena_programs(const Placements& placements, Readback readback, const DeviceInfo& device);

}  // namespace nnbench
