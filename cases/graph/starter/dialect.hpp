#pragma once

#include <string>

#include "harness/core/operation.hpp"

// A starter's expressions are written once, with '@' before each word that Slang and Triton spell apart.
namespace nnbench::graph::starter {

std::string spelled_in(StarterSource language, std::string code);

/// The definitions of the functions, such as `sigmoid`, that `code` calls.
std::string functions_for(StarterSource language, const std::string& code);

/// A float.
std::string literal(double value);

}  // namespace nnbench::graph::starter
