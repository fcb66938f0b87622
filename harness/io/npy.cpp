#include "harness/io/npy.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <fstream>

#include <fmt/ranges.h>

#include "harness/core/error.hpp"
#include "harness/core/files.hpp"
#include "harness/io/npy_header.hpp"

namespace nnbench {
namespace {

static_assert(std::endian::native == std::endian::little);

void write_array(const std::filesystem::path& path, std::string_view type, std::span<const Index> shape,
                 std::span<const std::byte> data) {
    std::string bytes = format_npy_header(type, shape);
    bytes.append(reinterpret_cast<const char*>(data.data()), data.size());
    write_file(path, bytes);
}

std::string type_code(DType dtype) {
    if (dtype == DType::boolean) return "|b1";
    return fmt::format("<{}{}", is_integer(dtype) ? 'i' : 'f', size_of(dtype));
}

template <typename Element>
double decode(std::string_view data, Index position, bool is_big_endian) {
    std::array<char, sizeof(Element)> bytes{};
    data.copy(bytes.data(), bytes.size(), position * bytes.size());
    if (is_big_endian) std::ranges::reverse(bytes);
    return static_cast<double>(std::bit_cast<Element>(bytes));
}

struct ElementType {
    std::string_view code;
    Index bytes;
    double (*decode)(std::string_view data, Index position, bool is_big_endian);
};

ElementType element_type(std::string_view type, DType wanted) {
    constexpr std::array known{
        ElementType{"f2", 2, decode<Half>},         ElementType{"f4", 4, decode<float>},
        ElementType{"f8", 8, decode<double>},       ElementType{"i4", 4, decode<std::int32_t>},
        ElementType{"i8", 8, decode<std::int64_t>}, ElementType{"b1", 1, decode<std::uint8_t>},
        ElementType{"u1", 1, decode<std::uint8_t>}};
    if (type.find_first_of("<>=|") == 0) {
        const auto* found = std::ranges::find(known, type.substr(1), &ElementType::code);
        if (found != known.end() && found->code.starts_with('f') != is_integer(wanted)) return *found;
    }
    throw RequestError(
        fmt::format("the elements have the type {:?}, and must be {}", type,
                    is_integer(wanted) ? "int32, int64, uint8 or bool" : "float16, float32 or float64"));
}

void check_shape(std::span<const Index> shape, const TensorSpec& spec) {
    const auto squeezed = [](std::span<const Index> sizes) {
        std::vector<Index> kept(sizes.begin(), sizes.end());
        std::erase(kept, 1);
        return kept;
    };
    if (squeezed(shape) == squeezed(spec.shape)) return;
    throw RequestError(fmt::format("the shape is ({}), and this case's {} is ({}), with the axes {}",
                                   fmt::join(shape, ", "), spec.name, fmt::join(spec.shape, ", "),
                                   fmt::join(spec.axes, ", ")));
}

/// Where the element that is at `index` in C order lies when the first axis is fastest.
Index fortran_position(std::span<const Index> shape, Index index) {
    Index position = 0;
    for (auto axis = shape.size(); axis-- > 0;) {
        position = position * shape[axis] + index % shape[axis];
        index /= shape[axis];
    }
    return position;
}

/// Fewer than `count` only at the end of the file.
std::string read_bytes(std::istream& file, Index count) {
    std::string bytes(count, '\0');
    file.read(bytes.data(), count);
    bytes.resize(file.gcount());
    return bytes;
}

/// The header is checked first, so that a large file of another shape is never read.
HostTensor read_array(std::istream& file, Index file_bytes, const TensorSpec& spec) {
    const std::string start = read_bytes(file, 2 * max_npy_header_bytes);
    std::string_view rest = start;
    const NpyHeader header = take_npy_header(rest);
    const ElementType type = element_type(header.type, spec.dtype);
    check_shape(header.shape, spec);
    const Index header_bytes = std::ssize(start) - std::ssize(rest);
    const Index needed = spec.elements() * type.bytes;
    if (const Index held = file_bytes - header_bytes; held != needed) {
        throw RequestError(fmt::format("the file is {}: it has {} bytes of data, and its header announces {}",
                                       held < needed ? "truncated" : "too long", held, needed));
    }
    file.clear();
    const std::string bytes = read_bytes(file.seekg(header_bytes), needed);
    if (std::ssize(bytes) != needed) throw RequestError("the file changed while it was read");
    const auto stored = [&, is_big_endian = header.type.starts_with('>')](Index index) {
        const Index position = header.is_fortran_order ? fortran_position(spec.shape, index) : index;
        return type.decode(bytes, position, is_big_endian);
    };
    HostTensor tensor(spec);
    const auto refuse_element = [&](Index index, std::string_view cause) {
        throw RequestError(fmt::format("{}[{}] is {}, {}", spec.name,
                                       fmt::join(spec.coordinates(index), ", "), stored(index), cause));
    };
    tensor.generate([&, format = format_of(spec.dtype)](Index index) {
        const double value = stored(index);
        if (type.code != "f8" || !std::isfinite(value)) return value;
        // A tensor rounds by way of f32, which from f64 would be twice.
        const double spacing = format.spacing(value);
        return std::nearbyint(value / spacing) * spacing;
    });
    for (Index index = 0, count = tensor.elements(); index < count; ++index) {
        const double value = tensor[index];
        if (is_integer(spec.dtype) ? value != stored(index) || std::abs(value) > format_of(spec.dtype).largest
                                   : !std::isfinite(value)) {
            refuse_element(index, std::isfinite(stored(index))
                                      ? fmt::format("which overflows {}", to_string(spec.dtype))
                                      : "and inputs must be finite");
        }
        if (!spec.range.contains(value))
            refuse_element(
                index, fmt::format("outside its domain from {:g} to {:g}", spec.range.low, spec.range.high));
    }
    return tensor;
}

}  // namespace

void write_npy(const std::filesystem::path& path, const HostTensor& tensor) {
    TensorSpec spec = tensor.spec();
    spec.dtype = format_of(spec.dtype).npy_dtype;
    const std::string type = type_code(spec.dtype);
    if (spec.dtype == tensor.spec().dtype) return write_array(path, type, spec.shape, tensor.bytes());
    HostTensor wider(spec);
    wider.generate([&](Index index) { return tensor[index]; });
    write_array(path, type, spec.shape, wider.bytes());
}

void write_npy(const std::filesystem::path& path, std::span<const Index> shape,
               std::span<const double> values) {
    write_array(path, "<f8", shape, std::as_bytes(values));
}

HostTensor read_npy(const std::filesystem::path& path, const TensorSpec& spec) {
    std::error_code failure;
    const auto file_bytes = static_cast<Index>(std::filesystem::file_size(path, failure));
    std::ifstream file;
    if (!failure) file.open(path, std::ios::binary);
    if (!failure && !file) failure.assign(errno, std::generic_category());
    if (failure) throw RequestError(fmt::format("cannot read {}: {}", path.string(), failure.message()));
    try {
        return read_array(file, file_bytes, spec);
    } catch (const RequestError& error) {
        throw RequestError(fmt::format("{}: {}", path.string(), error.what()));
    }
}

}  // namespace nnbench
