set(test "models: ONNX files become cases, and reports total them")
add_test(NAME ${test} COMMAND pytest -q -p no:cacheprovider ${CMAKE_CURRENT_LIST_DIR}/models_test.py)
set_tests_properties(${test} PROPERTIES LABELS models ENVIRONMENT NNBENCH_PROGRAM=$<TARGET_FILE:nnbench-program>)
