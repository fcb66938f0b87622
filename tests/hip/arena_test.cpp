// The arena's own device programs, through HIP and Vulkan, against the host's versions.

#include "harness/verify/arena.hpp"

#include <cstdlib>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>

#include "harness/backends/devices.hpp"
#include "harness/core/installation.hpp"
#include "harness/core/operation.hpp"
#include "harness/verify/fresh_inputs.hpp"
#include "tests/support/support.hpp"

namespace nnbench {
namespace {

/// This machine's devices, and the emulator.
std::vector<Adapter> arena_adapters() {
    setenv("NNBENCH_HIP_MODULE", (library_folder() / "nnbench-hip-emulator.so").c_str(), 1);
    std::vector<Adapter> found;
    for (const Device& device : find_devices().devices) {
        for (const Adapter& adapter : device.adapters) {
            if (adapter.info.api != Api::host) found.push_back(adapter);
        }
    }
    return found;
}

/// A case with inputs and outputs in all three dtypes, in one view.
struct MixedCase {
    explicit MixedCase(View view) {
        const Case plain = test::parse_case("layernorm-swish rows=37 cols=131 dtype=f16");
        problem = make_case(*plain.operation, plain.parameters, plain.dtype, plain.layout, {},
                            {.dtypes = {{"gamma", DType::f32}, {"y", DType::bf16}}});
        inputs = allocate_inputs(problem);
        for (auto& [name, tensor] : inputs)
            tensor.generate([&](Index at) { return Noise(1).stream(name).uniform(at, -2, 2); });
        for (const TensorSpec& spec : problem.tensors) {
            if (view != View::dense) placements[spec.name] = place(spec, view);
        }
    }

    Case problem;
    Tensors inputs;
    Placements placements;
};

void run_steps(const Arena& arena, const std::vector<Step>& steps) {
    arena.backend().run(std::array{arena.backend().prepare(steps, arena.bindings()).get()});
}

void flip_bit(const BufferView& view, Index byte, Index bit) {
    std::array<std::byte, 1> old{};
    view.buffer->read(view.offset + byte, old);
    old[0] ^= std::byte{1} << bit;
    view.buffer->write(view.offset + byte, old);
}

TEST_CASE("reading back only the tensors whose digests changed shows what reading them all does") {
    const auto backend = GENERATE(from_range(arena_adapters())).open();
    for (const View view : {View::dense, View::offset}) {
        const MixedCase mixed(view);
        Arena all(*backend, mixed.problem, mixed.placements, Readback::all);
        Arena changed(*backend, mixed.problem, mixed.placements, Readback::changed);
        Random random(Noise(2));
        int stray_writes = 0;
        constexpr int faults = 15;
        for (int fault = 0; fault < faults; ++fault) {
            const TensorSpec& spec = mixed.problem.tensors[fault % mixed.problem.tensors.size()];
            const Index bytes = all.bindings().at(spec.name).bytes;
            const std::array places{random.integer(0, bytes - 1), random.integer(-guard_bytes, -1),
                                    random.integer(bytes, bytes + guard_bytes - 1)};
            const Index byte = places.at(std::max<Index>(random.integer(-1, 2), 0));
            const Index bit = random.integer(0, 7);
            const auto observe_fault = [&](Arena& arena) {
                arena.load(mixed.inputs);
                run_steps(arena, arena.fill_outputs(0x12341234));
                REQUIRE_FALSE(arena.observe().stray_write);
                flip_bit(arena.bindings().at(spec.name), byte, bit);
                return arena.observe();
            };
            const Observation expected = observe_fault(all);
            const Observation seen = observe_fault(changed);
            CAPTURE(backend->info().name, view, spec.name, byte);
            REQUIRE(seen.stray_write.has_value() == expected.stray_write.has_value());
            if (!spec.is_written() || byte < 0 || byte >= bytes) REQUIRE(seen.stray_write);
            if (seen.stray_write) CHECK(seen.stray_write->pattern == expected.stray_write->pattern);
            stray_writes += seen.stray_write ? 1 : 0;
            for (const auto& [name, output] : expected.outputs)
                CHECK(find_difference(output.bytes(), seen.outputs.at(name).bytes(), DType::f16).count == 0);
        }
        CHECK(stray_writes < faults);
    }
}

TEST_CASE("an output is read back again if two of its parts trade places, and not if it is the same") {
    const auto backend = GENERATE(from_range(arena_adapters())).open();
    const MixedCase mixed(View::dense);
    Arena arena(*backend, mixed.problem, {}, Readback::changed);
    arena.load(mixed.inputs);
    const auto y_with_one_at = [&](Index byte) {
        run_steps(arena, arena.fill_outputs(0));
        run_steps(arena, {Fill{{"y", byte}, 4, 1}});
        return arena.observe().outputs.at("y");
    };
    const Snapshot first = y_with_one_at(0);
    CHECK(y_with_one_at(0).is_copy_of(first));
    // The same word of the digest covers these.
    for (const Index byte : {4, 4096}) {
        y_with_one_at(0);
        CHECK(y_with_one_at(byte).bytes()[byte] == std::byte{1});
    }
}

TEST_CASE("the device varies placed inputs as the host does dense ones, and leaves the gaps") {
    const auto backend = GENERATE(from_range(arena_adapters())).open();
    const Variation variation{
        77, GENERATE(VariationKind::borrowed_signs, VariationKind::kept_signs, VariationKind::resampled)};
    for (const View view : all_views) {
        CAPTURE(backend->info().name, view);
        const MixedCase mixed(view);
        Tensors varied = allocate_inputs(mixed.problem);
        for (auto& [name, tensor] : varied)
            vary(mixed.inputs.at(name).bytes(), tensor.bytes(), tensor.spec().dtype, variation);

        Arena arena(*backend, mixed.problem, mixed.placements, Readback::changed);
        FreshInputs fresh(arena, mixed.inputs, variation.kind);
        run_steps(arena, arena.fill_outputs(unwritten_word));
        fresh.schedule_check(variation.key, 0);
        run_steps(arena, fresh.steps(true));
        const Observation seen = arena.observe_variation(arena.take_digests(), varied, variation.key);
        CHECK_FALSE(seen.stray_write);
        const Snapshot& y = seen.outputs.at("y");
        CHECK((y.is_unwritten(0) && y.is_unwritten(y.spec().elements() - 1)));
        CHECK_FALSE(arena.observe().stray_write);
        CHECK(arena.observe_variation(arena.take_digests(), varied, variation.key).stray_write);
    }
}

TEST_CASE("kept originals restore the state before a run, hide no stray write, and go with their inputs") {
    const auto backend = GENERATE(from_range(arena_adapters())).open();
    const Case problem = test::parse_case("sgd count=100 dtype=f32");
    Tensors inputs = allocate_inputs(problem);
    Arena arena(*backend, problem, {}, GENERATE(Readback::all, Readback::changed));
    const auto overwrite = [&](const std::string& name) {
        arena.load(inputs);
        return arena.observe(
            {backend->prepare(std::array<Step, 1>{Fill{{name}, 4, 0}}, arena.bindings()).get()});
    };
    for (const double value : {1, 2}) {
        arena.forget_inputs();
        for (auto& [name, tensor] : inputs) tensor.generate([&](Index /*at*/) { return value; });
        arena.keep_originals(inputs);
        CHECK(overwrite("w").outputs.at("w")[0] == 0);
        arena.load(inputs);
        CHECK(arena.observe().outputs.at("w")[0] == value);
    }
    CHECK(overwrite("g").stray_write);
}

}  // namespace
}  // namespace nnbench
