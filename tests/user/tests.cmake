# add_example_test(MANIFEST CASE [OPTION...]) checks a manifest in examples/manifests on one case.
function(add_example_test manifest problem)
    set(test "user: the example ${manifest} passes")
    add_test(NAME ${test} COMMAND nnbench-program --kernel ${PROJECT_SOURCE_DIR}/examples/manifests/${manifest}.toml
        --case ${problem} --filter */user.* --verify-only --out ${CMAKE_CURRENT_BINARY_DIR}/${manifest} ${ARGN})
    set_tests_properties(${test} PROPERTIES LABELS user ENVIRONMENT
        "NNBENCH_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache;NNBENCH_HIP_MODULE=$<TARGET_FILE:nnbench-hip-emulator>")
endfunction()

add_example_test(row-norm "layernorm-swish rows=5 cols=260 dtype=f16")
add_example_test(hip-sgd "sgd count=1001" --device emulator)

set(platforms emulator)
foreach(platform cuda rocm)
    if(TARGET nnbench-compiler-${platform})
        string(APPEND platforms ",${platform}")
    endif()
endforeach()
foreach(topic bfloat16 builds compiled shaders slips starters tensors versus workers)
    set(test "user: ${topic}, through the command")
    add_test(NAME ${test} COMMAND pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_LIST_DIR}/${topic}_test.py)
    set_tests_properties(${test} PROPERTIES LABELS user ENVIRONMENT
        "NNBENCH_PROGRAM=$<TARGET_FILE:nnbench-program>;NNBENCH_PLATFORMS=${platforms};CXX=${CMAKE_CXX_COMPILER};NNBENCH_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache;NNBENCH_HIP_MODULE=$<TARGET_FILE:nnbench-hip-emulator>")
endforeach()
