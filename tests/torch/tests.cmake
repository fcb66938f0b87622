set(test "torch: the references agree with PyTorch in f64")
add_test(NAME ${test} COMMAND ${NNBENCH_TEST_PYTHON} -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_LIST_DIR})
set_tests_properties(${test} PROPERTIES LABELS torch ENVIRONMENT NNBENCH_PROGRAM=$<TARGET_FILE:nnbench-program>)
