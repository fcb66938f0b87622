#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/arithmetic.hpp"

namespace nnbench {

/// One combination of the options. It refers to them.
struct BenchdnnVariant {
    std::map<std::string_view, std::string_view> values;  ///< Those that are not at their defaults.
    std::string_view feature;                             ///< An option that asks for what nnbench lacks.

    [[nodiscard]] std::string_view get(std::string_view option, std::string_view fallback) const {
        const auto found = values.find(option);
        return found == values.end() ? fallback : found->second;
    }
};

/// Whether nnbench has the operations of one of benchdnn's drivers, such as "lnorm".
bool has_benchdnn_reader(std::string_view driver);

/// The options in force at a place in a batch file.
class BenchdnnOptions {
public:
    /// Takes any option but --batch. Throws RequestError if it is unknown or has a bad value.
    void apply(std::string_view word);

    /// oneDNN's own files leave the driver to the command line. Without an option for it, it follows from the
    /// descriptor's form, the list's path and the other options. Throws RequestError if they do not settle
    /// it.
    [[nodiscard]] std::string driver_for(std::string_view descriptor,
                                         const std::filesystem::path& list) const;
    /// The number of combinations. A double, since a careless sweep overflows any integer.
    [[nodiscard]] double count(std::string_view driver) const;
    [[nodiscard]] BenchdnnVariant variant(std::string_view driver, Index number) const;

private:
    using Sweeps = std::map<std::string, std::vector<std::string>, std::less<>>;

    [[nodiscard]] const Sweeps& sweeps() const;

    std::string driver_;  ///< Empty until an option names one.
    /// Each driver has options of its own.
    std::map<std::string, Sweeps, std::less<>> sweeps_;
};

}  // namespace nnbench
