// Gives the Python tests the references of graphs whose inputs are stored in their files. It reads lines of
// "PATH DTYPE ACCUMULATE INTERMEDIATES", and answers each with a Python literal. Arrays go beside PATH.
#include <cstdio>
#include <iostream>

#include <fmt/ranges.h>

#include "cases/onnx/load.hpp"
#include "harness/core/error.hpp"
#include "harness/core/files.hpp"
#include "references/graph/body.hpp"
#include "references/graph/reference.hpp"

namespace {

using namespace nnbench;

DType dtype_of(graph::Element element, DType of_case) {
    if (element == graph::Element::f16) return DType::f16;
    if (element == graph::Element::bf16) return DType::bf16;
    if (element == graph::Element::real) return of_case;
    return element == graph::Element::f64 ? DType::f32 : DType::i64;
}

template <typename Number>
void write_array(const std::string& path, const HostArray<Number>& array) {
    write_file(path, {reinterpret_cast<const char*>(array.data()), array.size() * sizeof(Number)});
}

std::string describe(const std::string& path, DType dtype, const Promise& promise) {
    const graph::Graph loaded = graph::load_graph(path);
    std::map<std::string, Index, std::less<>> sizes;
    for (const std::string& axis : loaded.axes) sizes[axis] = 4;
    const graph::Instance instance = graph::bind_axes(loaded, sizes);

    Case problem{.dtype = dtype};
    Tensors inputs;
    std::vector<std::string> uses;
    for (std::size_t number = 0; number < loaded.inputs.size(); ++number) {
        const graph::Port& port = loaded.inputs[number];
        problem.tensors.push_back(
            {port.name, Role::input, dtype_of(port.element, dtype), instance.input_shapes[number]});
        HostTensor& tensor = inputs.emplace(port.name, problem.tensors.back()).first->second;
        tensor.generate([&](Index at) { return port.stored ? (*port.stored)[at] : 1.0; });
        const graph::InputUse& use = instance.uses[number];
        uses.push_back(fmt::format("{:?}: ({}, {}, {:d}, {})", port.name, static_cast<int>(use.role),
                                   use.fan_in, use.must_be_positive || use.divides, use.index_limit));
    }
    for (std::size_t number = 0; number < loaded.outputs.size(); ++number) {
        const graph::Port& port = loaded.outputs[number];
        problem.tensors.push_back(
            {port.name, Role::output, dtype_of(port.element, dtype), instance.output_shapes[number]});
    }

    const Reference solved = graph::reference(instance, problem, inputs);
    const Bounds bounds = solved.bounds(promise, solved.outputs);
    std::vector<std::vector<std::pair<Index, std::string>>> alternatives;
    for (std::size_t number = 0; number < bounds.size(); ++number) {
        write_array(fmt::format("{}.{}.values", path, number), solved.outputs[number].values);
        write_array(fmt::format("{}.{}.bounds", path, number), bounds[number]);
        auto& listed = alternatives.emplace_back();
        for (const Alternative& each : solved.outputs[number].alternatives)
            listed.emplace_back(each.position, fmt::to_string(each.value));
    }
    const graph::Peaks peaks = graph::peaks(instance, problem, inputs);
    return fmt::format(
        R"({{"shapes": {}, "alternatives": {}, "uses": {{{}}}, "product_flops": {}, "longest_sum": {}, )"
        R"("keeps_integers": {:d}, "peaks": ("{}", "{}"), "widest_node": {:?}}})",
        instance.output_shapes, alternatives, fmt::join(uses, ", "), instance.product_flops,
        instance.longest_sum, instance.keeps_integers, peaks.result, peaks.partial_sum,
        graph::widest_node(instance, problem, inputs, promise, 0));
}

}  // namespace

int main() try {
    fmt::println("{}", graph::operators_with_rules());
    std::string path;
    std::string dtype;
    std::string accumulate;
    std::string intermediates;
    while (std::fflush(stdout) == 0 && std::cin >> path >> dtype >> accumulate >> intermediates) {
        try {
            const Promise promise{.accumulate = parse_precision(accumulate),
                                  .intermediates = parse_precision(intermediates)};
            fmt::println("{}", describe(path, parse_dtype(dtype), promise));
        } catch (const RequestError& error) {
            fmt::println("{:?}", std::string_view(error.what()));
        }
    }
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
