#pragma once

// All that the C++ of a kernel needs: cases, devices, plans, and programs from embedded sources.
#include "harness/core/kernel.hpp"
#include "harness/core/programs.hpp"
