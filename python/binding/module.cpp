// What a Python worker needs of the library: the worker's loop, and DLPack views of its buffers.
#include <cstdint>

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "harness/core/error.hpp"
#include "harness/core/registry.hpp"
#include "harness/run/worker_main.hpp"
#include "harness/user/python_runtime.hpp"

namespace nb = nanobind;

namespace nnbench {
namespace {

/// Calls a method of the package, and turns its `Stopped` into the library's exceptions.
template <typename... Arguments>
nb::object call_method(const nb::object& object, const char* name, const Arguments&... arguments) {
    try {
        return object.attr(name)(arguments...);
    } catch (const nb::python_error& error) {
        if (!error.matches(nb::module_::import_("nnbench._call").attr("Stopped")))
            throw DeviceError(error.what());
        const auto text = [&](const char* field) { return nb::cast<std::string>(error.value().attr(field)); };
        const std::string outcome = text("outcome");
        if (outcome == "fail") throw OutputError(text("cause"));
        if (outcome == "unsupported") throw UnsupportedError(text("cause"));
        if (outcome == "refused") throw RequestError(text("cause"));
        throw FunctionError(text("cause"), text("traceback"));
    }
}

std::uintptr_t number_of(void* address) {
    return reinterpret_cast<std::uintptr_t>(address);
}

nb::tuple numbers_of(std::span<void* const> addresses) {
    nb::list numbers;
    for (void* address : addresses) numbers.append(number_of(address));
    return nb::tuple(numbers);
}

class Call final : public PythonCall {
public:
    explicit Call(nb::object call) : call_(std::move(call)) {}

    void enqueue(std::span<void* const> addresses, void* stream) override {
        call_method(call_, "enqueue", numbers_of(addresses), number_of(stream));
    }

    void collect(void* stream) override { call_method(call_, "collect", number_of(stream)); }

    bool capture(std::span<void* const> addresses, void* stream) override {
        return nb::cast<bool>(call_method(call_, "capture", numbers_of(addresses), number_of(stream)));
    }

    std::vector<std::string> find_omitted(std::span<void* const> addresses, void* stream) override {
        return nb::cast<std::vector<std::string>>(
            call_method(call_, "find_omitted", numbers_of(addresses), number_of(stream)));
    }

private:
    nb::object call_;
};

class Runtime final : public PythonRuntime {
public:
    explicit Runtime(nb::object runtime) : runtime_(std::move(runtime)) {}

    std::string declare(const std::vector<std::string>& arguments, bool is_cpu) override {
        nb::list words;
        // A path need not be UTF-8.
        for (const std::string& word : arguments) words.append(nb::bytes(word.data(), word.size()));
        return nb::cast<std::string>(call_method(runtime_, "declare", words, is_cpu));
    }

    std::unique_ptr<PythonCall> bind(std::size_t number, const std::string& description) override {
        return std::make_unique<Call>(call_method(runtime_, "bind", number, description));
    }

private:
    nb::object runtime_;
};

/// It holds the interpreter's lock throughout, so a function's threads cannot finish its work after the clock
/// has stopped.
void serve(const std::vector<nb::bytes>& words, nb::object runtime) {
    std::vector<std::string> arguments;
    arguments.reserve(words.size());
    for (const nb::bytes& word : words) arguments.emplace_back(word.c_str(), word.size());
    Runtime bound(std::move(runtime));
    serve_as_worker(arguments, builtin_registry(), &bound);
}

nb::dlpack::dtype dlpack_type(const std::string& name) {
    const auto of = [](nb::dlpack::dtype_code code, int bits) {
        return nb::dlpack::dtype{std::to_underlying(code), static_cast<std::uint8_t>(bits), 1};
    };
    if (name == "u8") return nb::dtype<std::uint8_t>();
    if (name == "u16") return nb::dtype<std::uint16_t>();
    switch (const DType dtype = parse_tensor_dtype(name)) {
        case DType::f16:
        case DType::f32:
            return of(nb::dlpack::dtype_code::Float, format_of(dtype).bits);
        case DType::bf16:
            return of(nb::dlpack::dtype_code::Bfloat, format_of(dtype).bits);
        case DType::i32:
        case DType::i64:
            return of(nb::dlpack::dtype_code::Int, format_of(dtype).bits);
        case DType::boolean:
            return of(nb::dlpack::dtype_code::Bool, format_of(dtype).bits);
    }
    std::unreachable();
}

nb::ndarray<nb::array_api> view(std::uintptr_t address, const std::vector<std::size_t>& shape,
                                const std::vector<std::int64_t>& strides, const std::string& dtype,
                                std::pair<int, int> device) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): Python holds addresses as integers.
    return {reinterpret_cast<void*>(address),
            shape.size(),
            shape.data(),
            {},
            strides.data(),
            dlpack_type(dtype),
            device.first,
            device.second};
}

}  // namespace
}  // namespace nnbench

NB_MODULE(_nnbench, module) {
    module.def("serve", &nnbench::serve);
    module.def("view", &nnbench::view, nb::rv_policy::reference);
}
