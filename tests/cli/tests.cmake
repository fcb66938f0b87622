# Whole suites on lavapipe, so that they test the same thing with or without a GPU.
set(on_lavapipe --device llvmpipe)
set(shards 6)
foreach(shard RANGE 1 ${shards})
    add_test(NAME "suites: edge ${shard}/${shards} passes with the validation layer silent"
             COMMAND nnbench-program ${on_lavapipe} --suite edge --verify-only --shard ${shard}/${shards}
                     --out edge-${shard})
    list(APPEND validated "suites: edge ${shard}/${shards} passes with the validation layer silent")
endforeach()
add_test(NAME "suites: random cases pass"
         COMMAND nnbench-program ${on_lavapipe} --suite smoke --random 4 --seed 11 --verify-only --out random)
add_test(NAME "suites: selftest catches every planted fault" COMMAND nnbench-program selftest ${on_lavapipe})
set_tests_properties(${validated} "suites: random cases pass" "suites: selftest catches every planted fault" PROPERTIES
    ENVIRONMENT NNBENCH_VALIDATE=1 FAIL_REGULAR_EXPRESSION "Vulkan validation" LABELS lavapipe COST 100)
