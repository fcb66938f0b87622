#include "harness/verify/arena.hpp"

#include <algorithm>
#include <random>

#include <fmt/format.h>

#include "harness/timing/probes/scatter.hpp"
#include "harness/timing/probes/variation.hpp"
#include "harness/verify/expectation.hpp"

namespace nnbench {
namespace {

constexpr Index most_shared_bytes = Index{4} << 20;
/// Less than this is read back sooner than a device hashes it and sends the digests.
constexpr double fewest_digested_bytes = 1 << 20;

constexpr Index widest_element = size_of(DType::i64);
constexpr const char* fill_word_name = "fill word";
constexpr const char* digests_name = "tensor digests";

BufferRef axis_table_of(const TensorSpec& tensor) {
    return {"axes of " + tensor.name};
}

std::optional<Failure> check_unchanged(const Snapshot& now, const HostTensor& before) {
    const TensorSpec& spec = now.spec();
    const Difference change = find_difference(now.bytes(), before.bytes(), spec.dtype);
    if (change.count == 0) return std::nullopt;
    return Failure{
        .check = check::memory,
        .tensor = spec.name,
        .wrong_elements = change.count,
        .checked_elements = spec.elements(),
        .worst = WorstElement{spec.coordinates(change.first), now[change.first], before[change.first]},
        .pattern = fmt::format("the input {} was overwritten", spec.name)};
}

/// Stand-ins are nothing but guard bands: reading one gives NaN, and writing it is caught.
std::vector<TensorSpec> tensors_and_stand_ins(const Case& problem) {
    std::vector<TensorSpec> specs = problem.tensors;
    std::vector<std::string> stand_ins = problem.operation->optional_tensors();
    stand_ins.emplace_back(workspace_name);
    for (const std::string& name : stand_ins) {
        if (!problem.has_tensor(name)) specs.push_back({.name = name, .dtype = problem.dtype, .shape = {0}});
    }
    return specs;
}

}  // namespace

Readback best_readback(const Case& problem, const DeviceInfo& device) {
    return device.is_cpu || problem.bytes() < fewest_digested_bytes ? Readback::all : Readback::changed;
}

Placements bindable_placements(const Plan& plan) {
    Placements placements = plan.placements;
    for (const Step& step : plan.steps) {
        const auto* launch = std::get_if<Launch>(&step);
        if (launch == nullptr) continue;
        for (const BufferRef& bound : launch->bindings) {
            if (placements.contains(bound.name)) placements.at(bound.name).offset = 0;
        }
    }
    return placements;
}

Arena::Arena(Backend& backend, const Case& problem, const Placements& placements, Readback readback)
    : backend_(backend) {
    const auto placement_of = [&](const TensorSpec& spec) -> std::optional<Placement> {
        if (!placements.contains(spec.name) || spec.elements() == 0) return std::nullopt;
        return placements.at(spec.name);
    };
    const std::vector<TensorSpec> specs = tensors_and_stand_ins(problem);
    Index total = 0;
    for (const TensorSpec& spec : specs) total += GuardedBuffer::room(spec, placement_of(spec));
    if (readback == Readback::all && total <= most_shared_bytes) {
        shared_ = backend.allocate(total);
        image_.resize(total);
    }
    for (Index start = 0; const TensorSpec& spec : specs) {
        const auto placement = placement_of(spec);
        const Index room = GuardedBuffer::room(spec, placement);
        const GuardedBuffer& tensor = shared_
                                          ? tensors_.emplace_back(shared_, start, spec, placement)
                                          : tensors_.emplace_back(backend.allocate(room), 0, spec, placement);
        start += room;
        bindings_[spec.name] = tensor.view();
        bindings_[room_of(spec).name] = tensor.whole_room();
        if (!placement) continue;
        const std::vector<Index> axes = axis_table(spec, *placement);
        const auto table = std::as_bytes(std::span(axes));
        add_scratch(axis_table_of(spec).name, std::max<Index>(std::ssize(table), 4)).buffer->write(0, table);
    }
    add_scratch(fill_word_name, widest_element);
    if (readback == Readback::all) return;

    const Index digest_bytes = std::ssize(tensors_) * Index{sizeof(Digest)};
    add_scratch(digests_name, digest_bytes);
    std::vector<Step> steps{Fill{{digests_name}, digest_bytes, 0}};
    const std::uint32_t key = std::random_device()();
    for (Index at = 0; const GuardedBuffer& tensor : tensors_) {
        steps.emplace_back(digest_launch(room_of(tensor.spec()), tensor.whole_room().bytes,
                                         {digests_name, at}, key, backend.info()));
        at += sizeof(Digest);
    }
    digest_tensors_ = backend.prepare(steps, bindings_);
}

std::vector<const GuardedBuffer*> Arena::inputs() const {
    std::vector<const GuardedBuffer*> read;
    for (const GuardedBuffer& tensor : tensors_) {
        if (tensor.spec().is_read() && tensor.spec().elements() > 0) read.push_back(&tensor);
    }
    return read;
}

void Arena::load(const Tensors& inputs) {
    const bool is_new = loaded_ != &inputs;
    if (is_new) restore_inputs_.reset();
    if (restore_inputs_) return;
    for (GuardedBuffer& tensor : tensors_) {
        const auto input = inputs.find(tensor.spec().name);
        if (input != inputs.end() && (is_new || tensor.spec().role == Role::state))
            tensor.write(input->second);
    }
    if (!is_new) return;
    loaded_ = &inputs;
    loaded_digests_ = take_digests();
    varied_key_.reset();
}

void Arena::keep_originals(const Tensors& originals) {
    load(originals);
    if (restore_inputs_) return;
    std::vector<Step> save;
    std::vector<Step> restore;
    for (const GuardedBuffer* tensor : inputs()) {
        const TensorSpec& spec = tensor->spec();
        const Index padded = round_up(spec.bytes(), variation_vector_bytes);
        Buffer& copy = *add_scratch(original_of(spec).name, padded).buffer;
        constexpr std::array<std::byte, variation_vector_bytes> zeros{};
        copy.write(padded - variation_vector_bytes, zeros);
        if (tensor->placement()) {
            copy.write(0, originals.at(spec.name).bytes());
        } else {
            save.emplace_back(Copy{{spec.name}, original_of(spec), spec.bytes()});
        }
        restore.push_back(copy_into(*tensor, original_of(spec)));
    }
    backend_.run(std::array{backend_.prepare(save, bindings_).get()});
    restore_inputs_ = backend_.prepare(restore, bindings_);
}

void Arena::repair() {
    for (GuardedBuffer& tensor : tensors_) tensor.paint_guards();
    forget_inputs();
}

std::vector<Step> Arena::fill_outputs(std::uint32_t word) const {
    std::vector<Step> steps;
    for (const GuardedBuffer& tensor : tensors_) {
        const TensorSpec& spec = tensor.spec();
        if (spec.role != Role::output) continue;
        const Fill one_word{{fill_word_name}, widest_element, word};
        if (const auto& placement = tensor.placement()) {
            steps.emplace_back(one_word);
            steps.emplace_back(
                broadcast_launch({fill_word_name}, spec, *placement, axis_table_of(spec), backend_.info()));
            continue;
        }
        // A fill takes whole words, which an odd number of halves is not.
        const Index tail = spec.bytes() % 4;
        const Index body = spec.bytes() - tail;
        if (body > 0) steps.emplace_back(Fill{{spec.name}, body, word});
        if (tail == 0) continue;
        steps.emplace_back(one_word);
        steps.emplace_back(Copy{{fill_word_name}, {spec.name, body}, tail});
    }
    return steps;
}

Step Arena::copy_into(const GuardedBuffer& tensor, const BufferRef& dense) const {
    const TensorSpec& spec = tensor.spec();
    if (const auto& placement = tensor.placement())
        return scatter_launch(dense, spec, *placement, axis_table_of(spec), backend_.info());
    return Copy{dense, {spec.name}, spec.bytes()};
}

BufferView Arena::add_scratch(const std::string& name, Index bytes) {
    if (!bindings_.contains(name))
        bindings_[name] = {scratch_.emplace_back(backend_.allocate(bytes)).get(), 0, bytes};
    return bindings_.at(name);
}

std::shared_ptr<Buffer> Arena::lend_workspace(Index bytes) {
    if (workspace_.use_count() == 1 && bytes <= workspace_bytes_) return workspace_;
    workspace_.reset();
    std::shared_ptr<Buffer> fresh = backend_.allocate(bytes);
    // A large one that was kept could be what another arena lacks.
    if (bytes <= backend_.info().memory_bytes / 32) {
        workspace_ = fresh;
        workspace_bytes_ = bytes;
    }
    return fresh;
}

Arena::Digests Arena::take_digests(std::vector<Executable*> work) {
    if (digest_tensors_) work.push_back(digest_tensors_.get());
    if (!work.empty()) backend_.run(work);
    if (!digest_tensors_) return {};
    std::vector<Digest> in_order(tensors_.size());
    bindings_.at(digests_name).buffer->read(0, std::as_writable_bytes(std::span(in_order)));
    Digests digests;
    for (std::size_t index = 0; index < tensors_.size(); ++index)
        digests[tensors_[index].spec().name] = in_order[index];
    return digests;
}

Observation Arena::observe(std::vector<Executable*> work) {
    if (restore_inputs_) work.insert(work.begin(), restore_inputs_.get());
    return observe(take_digests(std::move(work)), *loaded_, loaded_digests_);
}

Observation Arena::observe_variation(const Digests& digests, const Tensors& varied, std::uint32_t key) {
    if (varied_key_ != key) varied_digests_.clear();
    varied_key_ = key;
    return observe(digests, varied, varied_digests_);
}

Observation Arena::observe(const Digests& digests, const Tensors& inputs, Digests& intact_inputs) {
    if (shared_) shared_->read(0, image_);
    std::optional<Failure> first_stray_write;
    for (const GuardedBuffer& tensor : tensors_) {
        const TensorSpec& spec = tensor.spec();
        Digests& intact = spec.is_written() ? output_digests_ : intact_inputs;
        const auto digest = digests.find(spec.name);
        if (intact.contains(spec.name) && intact.at(spec.name) == digest->second) continue;

        intact.erase(spec.name);
        outputs_.erase(spec.name);
        auto [elements, stray_write] = tensor.read(image_);
        if (spec.is_written()) {
            outputs_.emplace(spec.name, std::move(elements));
        } else if (!stray_write && spec.elements() > 0) {
            stray_write = check_unchanged(elements, inputs.at(spec.name));
        }
        if (!stray_write && digest != digests.end()) intact.insert(*digest);
        if (!first_stray_write) first_stray_write = std::move(stray_write);
    }
    // The next kernel must not inherit the damage.
    if (first_stray_write) repair();
    return {outputs_, std::move(first_stray_write)};
}

std::vector<Step> arena_programs(const Placements& placements, Readback readback, const DeviceInfo& device) {
    std::vector<Step> steps;
    if (!placements.empty()) steps.emplace_back(scatter_launch({}, {}, {}, {}, device));
    if (readback == Readback::changed) steps.emplace_back(digest_launch({}, 16, {}, 0, device));
    return steps;
}

}  // namespace nnbench
