#include "harness/io/npy.hpp"

#include <algorithm>
#include <cmath>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include "tests/support/support.hpp"

namespace nnbench {
namespace {

using Catch::Matchers::ContainsSubstring;

TensorSpec matrix(DType dtype = DType::f16) {
    return {.name = "x", .dtype = dtype, .shape = {2, 3}, .axes = {"row", "column"}};
}

template <typename Element>
std::string data(std::initializer_list<double> values, bool is_big_endian = false) {
    std::string bytes;
    for (const double value : values) {
        const auto element = static_cast<Element>(value);
        bytes.append(reinterpret_cast<const char*>(&element), sizeof element);
        if (is_big_endian) std::reverse(bytes.end() - sizeof element, bytes.end());
    }
    return bytes;
}

std::string file(std::string_view type, std::string_view shape, const std::string& payload, char version = 1,
                 std::string_view fortran_order = "False") {
    const std::string dictionary =
        fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}\n", type, fortran_order, shape);
    return std::string("\x93NUMPY") + version + '\0' + static_cast<char>(dictionary.size()) +
           std::string(version == 1 ? 1 : 3, '\0') + dictionary + payload;
}

std::vector<double> values_of(std::string_view bytes, const TensorSpec& spec = matrix()) {
    const test::Scratch folder;
    std::vector<double> values(spec.elements());
    read_npy(folder.write("x.npy", bytes), spec).load(0, values);
    return values;
}

TEST_CASE("a written .npy file follows the format and reads back") {
    const test::Scratch folder;
    HostTensor tensor(matrix(GENERATE(DType::f16, DType::f32)));
    tensor.generate([](Index index) { return index - 2; });
    write_npy(folder.path() / "x.npy", tensor);
    CHECK(values_of(folder.read("x.npy")) == std::vector<double>{-2, -1, 0, 1, 2, 3});

    write_npy(folder.path() / "y.npy", std::vector<Index>{2}, std::vector{0.5, 0.1});
    CHECK(folder.read("y.npy") ==
          std::string("\x93NUMPY\1\0\x76\0", 10) +
              fmt::format("{:117}\n", "{'descr': '<f8', 'fortran_order': False, 'shape': (2,), }") +
              data<double>({0.5, 0.1}));
}

TEST_CASE("every version, byte order and axis order is read") {
    const std::string bytes = GENERATE(file("'<f2'", "(2, 3)", data<Half>({1, 2, 3, 4, 5, 6})),
                                       file("'>f4'", "(2,3,)", data<float>({1, 2, 3, 4, 5, 6}, true), 2),
                                       file("\"<f8\"", "(1, 2, 3)", data<double>({1, 2, 3, 4, 5, 6.0001}), 3),
                                       file("'<f4'", "(2, 3)", data<float>({1, 4, 2, 5, 3, 6}), 1, "True"));
    CHECK(values_of(bytes) == std::vector<double>{1, 2, 3, 4, 5, 6});
}

TEST_CASE("float64 is rounded to f16 once") {
    const std::string bytes = file("'<f8'", "()", data<double>({1 + 0x1p-11 + 0x1p-40}));
    CHECK(values_of(bytes, {.dtype = DType::f16, .shape = {1}}) == std::vector{1 + 0x1p-10});
}

TEST_CASE("a broken .npy file is refused with the cause") {
    const std::string six = data<float>({1, 2, 3, 4, 5, 6});
    const auto [bytes, cause] = GENERATE_COPY(table<std::string, std::string>({
        {"PK\3\4", "x.npy: this is not a .npy file"},
        {file("'<f4'", "(2, 3)", six, 4), "version is 4"},
        {file("'<f4'", "(3, 2)", six), "the shape is (3, 2), and this case's x is (2, 3)"},
        {file("'<f4'", "(2, -3)", six), "must be at least 0"},
        {file("'<f4'", "6", six), "no valid 'shape'"},
        {file("'<i4'", "(2, 3)", six), "must be float16, float32 or float64"},
        {file("[('a', '<f4')]", "(2, 3)", six), "structured"},
        {file("'<f4'", "(2, 3)", six.substr(1)), "truncated"},
        {file("'<f4'", "(2, 3)", six + six), "too long"},
        {file("'<f4'", "(2, 3)", data<float>({1, 2, 3, NAN, 5, 6})), "x[1, 0] is nan"},
        {file("'<f4'", "(2, 3)", data<float>({1, 7e4, 3, 4, 5, 6})), "x[0, 1] is 70000, which overflows f16"},
    }));
    CHECK_THROWS_WITH(values_of(bytes), ContainsSubstring(cause));
}

TEST_CASE("a .npy file cut anywhere is refused") {
    const std::string whole = file("'<f2'", "(2, 3)", data<Half>({1, 2, 3, 4, 5, 6}));
    for (std::size_t size = 0; size < whole.size(); ++size)
        CHECK_THROWS_WITH(values_of(whole.substr(0, size)), ContainsSubstring("x.npy: "));
}

}  // namespace
}  // namespace nnbench
