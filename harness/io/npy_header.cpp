#include "harness/io/npy_header.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <ranges>

#include <fmt/ranges.h>

#include "harness/core/error.hpp"
#include "harness/core/names.hpp"
#include "harness/core/parameters.hpp"

namespace nnbench {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr Index data_alignment = 64;

std::string_view take(std::string_view& bytes, std::size_t count) {
    if (bytes.size() < count) throw RequestError("the file is truncated inside its header");
    const std::string_view taken = bytes.substr(0, count);
    bytes.remove_prefix(count);
    return taken;
}

[[noreturn]] void refuse_entry(std::string_view key) {
    throw RequestError(fmt::format("the header has no valid '{}'", key));
}

/// The header is a Python dictionary. This gives the text from the start of a key's value on.
std::string_view entry(std::string_view dictionary, std::string_view key) {
    const auto found = dictionary.find(fmt::format("'{}'", key));
    if (found == std::string_view::npos) refuse_entry(key);
    const std::string_view rest = trim(dictionary.substr(found + key.size() + 2));
    if (!rest.starts_with(':')) refuse_entry(key);
    return trim(rest.substr(1));
}

std::string_view enclosed_entry(std::string_view dictionary, std::string_view key, char open, char close) {
    const std::string_view value = entry(dictionary, key);
    const auto end = value.find(close, 1);
    if (!value.starts_with(open) || end == std::string_view::npos) refuse_entry(key);
    return value.substr(1, end - 1);
}

}  // namespace

std::string format_npy_header(std::string_view type, std::span<const Index> shape) {
    const std::string dictionary = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                               type, fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
    const Index before = std::ssize(magic) + 4;
    const Index length = round_up(before + std::ssize(dictionary) + 1, data_alignment) - before;
    return fmt::format("{}{}{}{}{}{:{}}\n", magic, '\1', '\0', static_cast<char>(length % 256),
                       static_cast<char>(length / 256), dictionary, length - 1);
}

NpyHeader take_npy_header(std::string_view& bytes) {
    if (!bytes.starts_with(magic)) throw RequestError("this is not a .npy file; write it with numpy.save");
    take(bytes, magic.size());
    const int version = static_cast<unsigned char>(take(bytes, 2).front());
    if (version < 1 || version > 3)
        throw RequestError(fmt::format("the .npy format version is {}, and 1 to 3 are known", version));
    const std::string_view length_bytes = take(bytes, version == 1 ? 2 : 4);
    std::uint32_t length = 0;
    std::memcpy(&length, length_bytes.data(), length_bytes.size());
    if (length > max_npy_header_bytes)
        throw RequestError(
            fmt::format("the header has {} bytes, and the limit is {}", length, max_npy_header_bytes));
    std::string dictionary(take(bytes, length));
    std::ranges::replace(dictionary, '"', '\'');

    if (entry(dictionary, "descr").starts_with('['))
        throw RequestError("the array is structured; save a plain array of floats");
    NpyHeader header{.type = std::string(enclosed_entry(dictionary, "descr", '\'', '\''))};
    const std::string_view order = entry(dictionary, "fortran_order");
    header.is_fortran_order = order.starts_with("True");
    if (!header.is_fortran_order && !order.starts_with("False")) refuse_entry("fortran_order");
    for (const auto part : std::views::split(enclosed_entry(dictionary, "shape", '(', ')'), ',')) {
        const std::string_view size = trim(std::string_view(part));
        if (!size.empty()) header.shape.push_back(parse_integer("an axis of the shape", size, 0));
    }
    return header;
}

}  // namespace nnbench
