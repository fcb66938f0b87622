foreach(topic bad_graphs checks reach starters)
    set(test "operations of your own: ${topic}, through the command")
    add_test(NAME ${test} COMMAND pytest -q -p no:cacheprovider ${CMAKE_CURRENT_LIST_DIR}/${topic}_test.py)
    set_tests_properties(${test} PROPERTIES LABELS operations ENVIRONMENT
        "NNBENCH_PROGRAM=$<TARGET_FILE:nnbench-program>;NNBENCH_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache;NNBENCH_HIP_MODULE=$<TARGET_FILE:nnbench-hip-emulator>")
endforeach()
