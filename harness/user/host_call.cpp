#include <array>
#include <cstring>
#include <mutex>

#include <ffi.h>
#include <fmt/format.h>

#include "harness/core/files.hpp"
#include "harness/io/temporary_folder.hpp"
#include "harness/user/binaries/elf_file.hpp"
#include "harness/user/hip_arguments.hpp"
#include "harness/user/launches.hpp"
#include "harness/user/shared_library.hpp"

namespace nnbench {

/// A function of a shared library. The library's own code runs when it is loaded, so that waits for the first
/// call, which is in a worker. It stays loaded.
class HostFunction {
public:
    /// A user's own library, whose function is called as it is.
    HostFunction(const std::filesystem::path& library, const std::string& entry,
                 std::string_view architecture)
        : path_(std::filesystem::absolute(library)), entry_(entry) {
        const std::string bytes = read_file(path_, max_library_bytes);
        std::vector<std::string> symbols;
        for (const ElfFile::Symbol& symbol : ElfFile(bytes).symbols(".dynsym")) {
            if (symbol.is_defined_function()) symbols.emplace_back(symbol.name);
        }
        check_library_runs_on(bytes, architecture);
        symbol_ = symbols[find_symbol(symbols, entry)];
    }

    /// What Toolkit::compile_call made.
    HostFunction(std::string image, const Variant& variant, std::string_view architecture)
        : image_(std::move(image)), entry_(variant.entry), symbol_("nnbench_call") {
        check_library_runs_on(image_, architecture);
    }

    [[nodiscard]] const std::string& symbol() const { return symbol_; }

    void call(std::span<void*> values, std::span<ffi_type*> types) {
        std::call_once(loaded_, [this] { load(); });
        if (!image_.empty()) {
            if (const char* complaint = reinterpret_cast<const char* (*)(void**)>(address_)(values.data()))
                throw DeviceError(fmt::format("{} {}", entry_, complaint));
            return;
        }
        ffi_cif interface;
        if (ffi_prep_cif(&interface, FFI_DEFAULT_ABI, types.size(), &ffi_type_void, types.data()) != FFI_OK)
            throw RequestError(fmt::format("libffi cannot call {}", entry_));
        ffi_call(&interface, reinterpret_cast<void (*)()>(address_), nullptr, values.data());
    }

private:
    void load() {
        std::optional<TemporaryFolder> folder;
        if (!image_.empty()) {
            path_ = folder.emplace().path() / "call.so";
            write_file(path_, image_);
        }
        address_ =
            with_origin("cannot load the function " + entry_, [&] { return load_symbol(path_, symbol_); });
    }

    std::filesystem::path path_;
    std::string image_;
    std::string entry_;
    std::string symbol_;
    std::once_flag loaded_;
    void* address_ = nullptr;
};

namespace {

/// A small integer is widened by its sign, so that must be known.
ffi_type* ffi_type_of(const ArgumentSetting& argument) {
    if (argument.kind != ArgumentSetting::Kind::scalar) return &ffi_type_pointer;
    const std::map<std::string, ffi_type*> types{{"u8", &ffi_type_uint8},   {"i8", &ffi_type_sint8},
                                                 {"u16", &ffi_type_uint16}, {"i16", &ffi_type_sint16},
                                                 {"u32", &ffi_type_uint32}, {"i32", &ffi_type_sint32},
                                                 {"u64", &ffi_type_uint64}, {"i64", &ffi_type_sint64},
                                                 {"f32", &ffi_type_float},  {"f64", &ffi_type_double}};
    const auto found = types.find(parse_scalar(argument.item).type.name());
    if (found == types.end())
        refuse(argument.item.origin, "a shared library's function takes no f16 by value");
    return found->second;
}

/// Room for any argument, aligned for any.
struct alignas(16) CallValue {
    std::array<char, max_structure_bytes> bytes{};
};

}  // namespace

LibraryCall HostCalls::make(const LaunchSettings& settings, const CaseContext& context) {
    const SourceFile& source = settings.source;
    const DeviceInfo& device = context.device;
    const HipArguments arguments(settings, context);
    const Variant variant = context.variant(
        settings, Toolkit::has_one(device) ? Toolkit(device).type_name(context.problem.dtype) : "");
    const bool is_library = source.is_compiled_already();
    const std::string assertions =
        is_library ? "" : arguments.assertions_for(Toolkit(device), variant.instance());
    const auto function = functions_.get({&settings, variant, device.architecture, assertions}, [&] {
        return with_origin(fmt::format("{}: {}", settings.origin, source.path.string()), [&] {
            if (is_library)
                return std::make_shared<HostFunction>(source.path, variant.instance(), device.architecture);
            return std::make_shared<HostFunction>(Toolkit(device).compile_call(source, variant, assertions),
                                                  variant, device.architecture);
        });
    });
    if (const auto declared = parameters_of_symbol(function->symbol())) arguments.check(*declared);

    LibraryCall call{.on_any_stream = true};
    std::vector<CallValue> values(settings.arguments.size());
    std::vector<ffi_type*> types;
    std::vector<std::size_t> buffer_places;
    std::vector<std::size_t> stream_places;
    for (std::size_t place = 0; place < values.size(); ++place) {
        const Argument& argument = arguments.values()[place];
        if (const auto* buffer = std::get_if<BufferRef>(&argument)) {
            call.buffers.push_back(*buffer);
            buffer_places.push_back(place);
        }
        if (settings.arguments[place].kind == ArgumentSetting::Kind::stream) stream_places.push_back(place);
        if (is_library) types.push_back(ffi_type_of(settings.arguments[place]));
        bytes_of_scalar(argument).copy(values[place].bytes.data(), sizeof(CallValue));
    }
    call.enqueue = [=](std::span<void* const> addresses, void* stream) mutable {
        const auto put = [&](std::size_t place, void* pointer) {
            std::memcpy(values[place].bytes.data(), static_cast<const void*>(&pointer), sizeof pointer);
        };
        for (std::size_t index = 0; index < addresses.size(); ++index)
            put(buffer_places[index], addresses[index]);
        for (const std::size_t place : stream_places) put(place, stream);
        std::vector<void*> pointers;
        pointers.reserve(values.size());
        for (CallValue& value : values) pointers.push_back(&value);
        function->call(pointers, types);
    };
    return call;
}

}  // namespace nnbench
