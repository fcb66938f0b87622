#pragma once

#include <expected>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/format.hpp"

namespace nnbench {

/// What one combination of benchdnn's options makes of a descriptor.
struct BenchdnnVariant {
    DType dtype = DType::f32;
    Layout layout = Layout::none;  ///< `none` if it is left to the library.
    bool bias = false;
    Index batch = 0;  ///< 0 keeps the descriptor's.
};

/// The options in force at a place in a batch file.
class BenchdnnOptions {
public:
    /// Takes any option but --batch. Throws RequestError if it is unknown or has a bad value.
    void apply(std::string_view word);

    [[nodiscard]] const std::string& driver() const { return driver_; }
    /// The number of combinations. A double, since a careless sweep overflows any integer.
    [[nodiscard]] double count() const;
    /// One of them, or the reason why nnbench cannot run it.
    [[nodiscard]] std::expected<BenchdnnVariant, std::string> variant(Index number) const;

private:
    std::string driver_ = "conv";
    /// The options that change a problem and are not at their defaults, each with its sweep.
    std::map<std::string, std::vector<std::string>, std::less<>> sweeps_;
};

}  // namespace nnbench
