#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "faults/optim/faulty.hpp"
#include "tests/support/support.hpp"
#include "tests/support/verdict.hpp"

namespace nnbench::test {

TEST_CASE("the faulty optimizer is right when no fault is planted") {
    const std::string operation = GENERATE("sgd", "adam", "lion");
    const Kernel control{.name = "fault.none", .plan = std::bind_front(optim::plan_faulty, 0)};
    const Case problem = parse_case(operation + " count=259 lr=0.1 decay=0.1 grad_scale=0.25 dtype=f16");
    CHECK(verdict_of(control, problem) == Verdict::pass);
}

}  // namespace nnbench::test
