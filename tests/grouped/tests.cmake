set(environment "NNBENCH_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache;NNBENCH_HIP_MODULE=$<TARGET_FILE:nnbench-hip-emulator>")

set(test "grouped: the small-group convolution passes on a model of its instructions")
add_test(NAME ${test} COMMAND nnbench-hopper-model --device emulator --cases ${CMAKE_CURRENT_LIST_DIR}/cases.csv
    --verify-only --filter */f16/last/hip.grouped --out ${CMAKE_CURRENT_BINARY_DIR}/grouped-model)
set_tests_properties(${test} PROPERTIES LABELS grouped ENVIRONMENT "${environment}")

set(test "grouped: the small-group convolution passes in bf16 on a model of its instructions")
add_test(NAME ${test} COMMAND nnbench-hopper-model --device emulator --cases ${CMAKE_CURRENT_LIST_DIR}/cases.csv
    --dtype bf16 --verify-only --filter conv2d/groups-of-4/bf16/last/hip.grouped --out ${CMAKE_CURRENT_BINARY_DIR}/grouped-bf16)
set_tests_properties(${test} PROPERTIES LABELS grouped ENVIRONMENT "${environment}")

set(test "grouped: the small-group convolution passes on cooperative matrices")
add_test(NAME ${test} COMMAND nnbench-program --cases ${CMAKE_CURRENT_LIST_DIR}/cases.csv --verify-only
    --filter */f16/last/vulkan.grouped --out ${CMAKE_CURRENT_BINARY_DIR}/grouped-vulkan)
set_tests_properties(${test} PROPERTIES LABELS grouped)
