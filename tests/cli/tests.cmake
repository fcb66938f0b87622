# Suites on lavapipe, so that they test the same thing with or without a GPU.
function(add_validated_test name)
    add_test(NAME "suites: ${name}" COMMAND nnbench-program ${ARGN} --device llvmpipe)
    set_tests_properties("suites: ${name}" PROPERTIES
        ENVIRONMENT NNBENCH_VALIDATE=1 FAIL_REGULAR_EXPRESSION "Vulkan validation" LABELS lavapipe COST 100)
endfunction()

nnbench_edge_shards(shards 12 1 2 3)
foreach(shard IN LISTS shards)
    add_validated_test("edge ${shard} passes" --suite edge --verify-only --shard ${shard} --out edge/${shard})
endforeach()
nnbench_edge_shards(shards 12 5)
foreach(shard IN LISTS shards)
    add_validated_test("edge ${shard} passes in bf16"
        --suite smoke edge --dtype bf16 --verify-only --shard ${shard} --out edge-bf16/${shard})
endforeach()
add_validated_test("random cases pass" --suite smoke --random 2 --seed 11 --verify-only --out random)
add_validated_test("selftest catches every planted fault" selftest)
set_tests_properties("suites: selftest catches every planted fault" PROPERTIES COST 400)
