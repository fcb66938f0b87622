#include "kernels/common/cudnn/module/engine.hpp"

#include <numeric>
#include <optional>

#include <fmt/format.h>

#include "references/algorithms.hpp"

namespace nnbench::cudnn {
namespace {

std::optional<Promise> promise_of(const Descriptor& engine, const Graph& graph, const Case& problem,
                                  Precision precision) {
    auto notes = engine.values<cudnnBackendNumericalNote_t>(
        CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
    const auto missing = graph.missing_notes.find(engine.integer(CUDNN_ATTR_ENGINE_GLOBAL_INDEX));
    if (missing != graph.missing_notes.end()) notes.push_back(missing->second);
    const auto has = [&](cudnnBackendNumericalNote_t note) { return std::ranges::contains(notes, note); };
    const bool uses_tf32 = problem.dtype == DType::f32 && has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE);
    if ((uses_tf32 && precision == Precision::f32) || has(CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS) ||
        has(CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION)) {
        return std::nullopt;
    }
    Promise promise{.accumulate = precision, .deterministic = !has(CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC)};
    if (has(CUDNN_NUMERICAL_NOTE_FFT)) promise.algorithm = algorithms::fft;
    if (has(CUDNN_NUMERICAL_NOTE_WINOGRAD)) {
        if (has(CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_13x13)) return std::nullopt;
        // The note gives the input tile, which is two wider than the output tile.
        promise.algorithm =
            has(CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_4x4) ? algorithms::winograd_f2 : algorithms::winograd_f4;
    }
    if (!promise.algorithm.is_direct() && !std::ranges::contains(graph.algorithms, promise.algorithm))
        return std::nullopt;
    return promise;
}

std::string name_of(const Descriptor& engine, const Descriptor& configuration) {
    std::string name = fmt::format("eng{}", engine.integer(CUDNN_ATTR_ENGINE_GLOBAL_INDEX));
    for (const Descriptor& knob :
         configuration.parts(CUDNN_ATTR_ENGINECFG_KNOB_CHOICES, CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR,
                             CUDNN_KNOB_TYPE_COUNTS)) {
        const auto type =
            knob.values<cudnnBackendKnobType_t>(CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE, CUDNN_TYPE_KNOB_TYPE, 1);
        name += fmt::format("_k{}={}", static_cast<int>(type.at(0)),
                            knob.integer(CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE));
    }
    return name;
}

std::vector<Descriptor> configurations(const Graph& graph, cudnnBackendHeurMode_t mode) {
    const Descriptor heuristics = Descriptor(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR)
                                      .refer(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, {graph.descriptor})
                                      .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode)
                                      .finalize("its heuristics");
    return heuristics.parts(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
                            heuristics.count(CUDNN_ATTR_ENGINEHEUR_RESULTS));
}

}  // namespace

std::vector<Engine> suggested_engines(const Graph& graph, const Case& problem, Precision precision) {
    std::vector<Engine> engines;
    std::vector<Descriptor> suggested;
    for (const auto mode : {CUDNN_HEUR_MODE_INSTANT, CUDNN_HEUR_MODE_FALLBACK}) {
        try {
            std::ranges::copy(configurations(graph, mode), std::back_inserter(suggested));
        } catch (const Refusal&) {
            if (mode == CUDNN_HEUR_MODE_FALLBACK && suggested.empty()) throw;
        }
    }
    for (const Descriptor& configuration : suggested) {
        const Descriptor engine =
            configuration.parts(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1).at(0);
        const auto promise = promise_of(engine, graph, problem, precision);
        std::string name = name_of(engine, configuration);
        if (!promise || std::ranges::contains(engines, name, &Engine::name)) continue;
        const auto behaviour = engine.values<cudnnBackendBehaviorNote_t>(
            CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE, CUDNN_BEHAVIOR_NOTE_TYPE_COUNT);
        engines.push_back({configuration, std::move(name), *promise,
                           std::ranges::contains(behaviour, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION)});
    }
    return engines;
}

Plan plan_with(const Engine& engine, const Graph& graph) {
    const Descriptor execution =
        Descriptor(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)
            .refer(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, {engine.configuration})
            .set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, graph.handle.get())
            .finalize("a plan with " + engine.name);
    const std::size_t version = cudnnGetVersion();
    Plan plan{
        .workspace_bytes = round_up(execution.integer(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE), 256),
        .promise = engine.promise,
        .note = fmt::format("{}.{} {}{}", version / 10000, version / 100 % 100, engine.name, graph.note)};

    LibraryCall call;
    for (const std::string& name : graph.tensors) call.buffers.push_back({name});
    if (plan.workspace_bytes > 0) call.buffers.push_back(workspace());
    // Members of a struct, so that the handle outlives the plan that was made with it.
    struct Owned {
        Graph graph;
        Descriptor execution;
    };
    call.enqueue = [owned = Owned{graph, execution}](std::span<void* const> addresses, void* stream) {
        const std::size_t tensors = owned.graph.tensors.size();
        std::vector<void*> pointers(addresses.begin(),
                                    addresses.begin() + static_cast<std::ptrdiff_t>(tensors));
        std::vector<std::uint32_t> scalars = owned.graph.scalars;
        for (std::uint32_t& scalar : scalars) pointers.push_back(&scalar);
        std::vector<std::int64_t> ids(pointers.size());
        std::iota(ids.begin(), ids.end(), 0);
        const Descriptor pack = Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
                                    .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, pointers)
                                    .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, ids)
                                    .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR,
                                         addresses.size() > tensors ? addresses.back() : nullptr)
                                    .finalize("a set of buffers");
        cudnnHandle_t handle = owned.graph.handle.get();
        check(cudnnSetStream(handle, static_cast<cudaStream_t>(stream)), "use the stream");
        check(cudnnBackendExecute(handle, owned.execution.get(), pack.get()), "run this case");
    };
    plan.steps.emplace_back(std::move(call));
    plan.steps.insert(plan.steps.end(), graph.later_steps.begin(), graph.later_steps.end());
    return plan;
}

}  // namespace nnbench::cudnn
