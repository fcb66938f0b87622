#pragma once

#include <cstring>

#include "harness/core/backend.hpp"

namespace nnbench::test {

/// Runs fills, copies, library calls and the harness's own launches in the host's memory, so that a test's
/// lambda can be a kernel.
class HostBackend final : public Backend {
public:
    [[nodiscard]] const DeviceInfo& info() const override { return info_; }
    std::unique_ptr<Buffer> allocate(Index bytes) override { return std::make_unique<Memory>(bytes); }
    void precompile(std::span<const Launch* const> /*launches*/) override {}

    std::unique_ptr<Executable> prepare(std::span<const Step> steps, const Bindings& bindings) override {
        return std::make_unique<Steps>(steps, bindings, shared_word);
    }

    void run(std::span<Executable* const> sequence) override {
        for (Executable* executable : sequence) {
            const auto& steps = dynamic_cast<Steps&>(*executable);
            for (const Step& step : steps.list) steps.run(step);
        }
    }

    std::vector<double> time_parts(Executable& prelude, std::span<Executable* const> parts,
                                   int count) override {
        is_timing = true;
        std::vector<double> samples;
        for (int sample = 0; sample < count; ++sample) {
            run(std::array{&prelude});
            for (Executable* part : parts) {
                run(std::array{part});
                samples.push_back(clock());
            }
        }
        is_timing = false;
        return samples;
    }

    std::function<double()> clock = [] { return 7.0; };
    bool is_timing = false;
    /// Stands for shared memory.
    std::uint32_t shared_word = 0;

private:
    struct Memory final : Buffer {
        explicit Memory(Index size) : bytes(size) {}
        void write(Index offset, std::span<const std::byte> from) override {
            std::memcpy(&bytes[offset], from.data(), from.size());
        }
        void read(Index offset, std::span<std::byte> to) override {
            std::memcpy(to.data(), &bytes[offset], to.size());
        }
        std::vector<std::byte> bytes;
    };

    struct Steps final : Executable {
        Steps(std::span<const Step> steps, Bindings names, std::uint32_t& shared_memory)
            : list(steps.begin(), steps.end()), bindings(std::move(names)), shared(&shared_memory) {}

        [[nodiscard]] std::byte* address(const BufferRef& reference) const {
            const BufferView& view = bindings.at(reference.name);
            return &dynamic_cast<Memory&>(*view.buffer).bytes[view.offset + reference.offset];
        }

        void launch(const Launch& own) const {
            std::vector<void*> addresses;
            for (const Argument& argument : own.arguments) {
                if (const auto* buffer = std::get_if<BufferRef>(&argument))
                    addresses.push_back(address(*buffer));
            }
            if (own.program.name.contains("shared_poison")) std::memcpy(shared, addresses[0], 4);
            if (own.on_host) own.on_host(addresses);
        }

        void run(const Step& step) const {
            if (const auto* fill = std::get_if<Fill>(&step)) {
                for (Index at = 0; at < fill->bytes; at += 4)
                    std::memcpy(address(fill->buffer) + at, &fill->word, 4);
            } else if (const auto* copy = std::get_if<Copy>(&step)) {
                std::memcpy(address(copy->to), address(copy->from), copy->bytes);
            } else if (const auto* own = std::get_if<Launch>(&step)) {
                launch(*own);
            } else {
                const auto& call = std::get<LibraryCall>(step);
                std::vector<void*> addresses;
                addresses.reserve(call.buffers.size());
                for (const BufferRef& buffer : call.buffers) addresses.push_back(address(buffer));
                call.enqueue(addresses, nullptr);
            }
        }

        std::vector<Step> list;
        Bindings bindings;
        std::uint32_t* shared;
    };

    DeviceInfo info_{
        .max_grid = {65535, 65535, 65535}, .memory_bytes = max_index, .max_buffer_bytes = max_index};
};

}  // namespace nnbench::test
