#include "cases/onnx/module/tensors.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <fstream>

#include <fmt/format.h>
#include <onnx/checker.h>

#include "harness/core/error.hpp"
#include "harness/core/format.hpp"
#include "harness/core/names.hpp"
#include "references/graph/strided.hpp"

namespace nnbench::onnx_model {
namespace {

using graph::Element;
using DataType = onnx::TensorProto::DataType;

constexpr std::array<std::pair<Element, DataType>, 7> data_types{
    {{Element::real, onnx::TensorProto::FLOAT},
     {Element::f16, onnx::TensorProto::FLOAT16},
     {Element::bf16, onnx::TensorProto::BFLOAT16},
     {Element::f64, onnx::TensorProto::DOUBLE},
     {Element::i32, onnx::TensorProto::INT32},
     {Element::i64, onnx::TensorProto::INT64},
     {Element::boolean, onnx::TensorProto::BOOL}}};

/// Calls `use.operator()<Stored>(field)` with the type of the raw bytes, and the field that may replace them.
template <typename Use>
graph::Array with_storage(const onnx::TensorProto& tensor, Element element, const Use& use) {
    switch (element) {
        case Element::real:
            return use.template operator()<float>(tensor.float_data());
        case Element::f16:
        case Element::bf16:
            return use.template operator()<std::uint16_t>(tensor.int32_data());
        case Element::f64:
            return use.template operator()<double>(tensor.double_data());
        case Element::i32:
            return use.template operator()<std::int32_t>(tensor.int32_data());
        case Element::i64:
            return use.template operator()<std::int64_t>(tensor.int64_data());
        case Element::boolean:
            return use.template operator()<std::uint8_t>(tensor.int32_data());
    }
    std::unreachable();
}

template <typename Stored>
double number_of(Stored stored, Element element) {
    if constexpr (std::is_same_v<Stored, std::uint16_t>) {
        return element == Element::f16 ? widen(std::bit_cast<Half>(stored))
                                       : widen(std::bit_cast<BFloat16>(stored));
    } else {
        return element == Element::boolean && stored != 0 ? 1 : static_cast<double>(stored);
    }
}

}  // namespace

Element element_of(int data_type) {
    for (const auto& [element, type] : data_types) {
        if (type == data_type) return element;
    }
    throw RequestError(fmt::format(
        "the type {} is not supported; float, float16, bfloat16, double, int32, int64 and bool are",
        onnx::TensorProto::DataType_IsValid(data_type)
            ? lowercase(std::string(onnx::TensorProto::DataType_Name(static_cast<DataType>(data_type))))
            : std::to_string(data_type)));
}

DataType data_type_of(Element element) {
    return std::ranges::find(data_types, element, &std::pair<Element, DataType>::first)->second;
}

graph::Value TensorReader::read(const onnx::TensorProto& tensor) {
    graph::Value value{{tensor.dims().begin(), tensor.dims().end()}, element_of(tensor.data_type())};
    if (std::ranges::any_of(value.shape, [](Index size) { return size < 0; }) ||
        tensor.dims_size() > graph::max_rank)
        throw RequestError(
            fmt::format("a tensor has a negative size, or more than {} axes", graph::max_rank));
    const Index count = graph::element_count(value.shape);
    elements_ += count;
    if (elements_ > graph::max_elements) {
        throw RequestError(
            fmt::format("the file's tensors have more elements than the limit of {}", graph::max_elements));
    }
    const auto convert = [&]<typename Stored>(const auto& field) {
        const Index size = count * Index{sizeof(Stored)};
        const bool is_external = tensor.data_location() == onnx::TensorProto::EXTERNAL;
        const std::string external = is_external ? external_bytes(tensor, size) : "";
        const std::string_view bytes = is_external ? external : tensor.raw_data();
        if (bytes.empty() ? field.size() != count : std::ssize(bytes) != size)
            throw RequestError(
                fmt::format("a tensor does not hold the {} values that its shape asks for", count));
        graph::Array numbers(count);
        for (Index at = 0; at < count; ++at) {
            Stored stored = bytes.empty() ? static_cast<Stored>(field[static_cast<int>(at)]) : Stored{};
            if (!bytes.empty()) std::memcpy(&stored, &bytes[at * sizeof stored], sizeof stored);
            numbers[at] = number_of(stored, value.element);
        }
        return numbers;
    };
    value.known = std::make_shared<graph::Array>(with_storage(tensor, value.element, convert));
    return value;
}

std::string TensorReader::external_bytes(const onnx::TensorProto& tensor, Index size) const {
    std::map<std::string, std::string> entries{{"offset", "0"}, {"length", std::to_string(size)}};
    for (const auto& entry : tensor.external_data()) entries[entry.key()] = entry.value();
    // It refuses absolute paths, "..", links and whatever is no plain file.
    const std::filesystem::path path =
        onnx::checker::resolve_external_data_location(folder_.string(), entries["location"], tensor.name());

    const std::string& start = entries["offset"];
    Index offset = -1;
    const bool is_whole =
        std::from_chars(start.data(), start.data() + start.size(), offset).ptr == start.data() + start.size();
    std::string bytes(size, '\0');
    std::ifstream file(path, std::ios::binary);
    if (!is_whole || offset < 0 || entries["length"] != std::to_string(size) ||
        !file.seekg(offset).read(bytes.data(), size)) {
        throw RequestError(fmt::format("{:?} does not hold its {} bytes at the offset {:?}",
                                       entries["location"], size, start));
    }
    return bytes;
}

}  // namespace nnbench::onnx_model
