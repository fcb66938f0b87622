set(test "layers: the check refuses an include that does not go down")
add_test(NAME ${test} COMMAND pytest -q -p no:cacheprovider ${CMAKE_CURRENT_LIST_DIR}/layers_test.py)
set_tests_properties(${test} PROPERTIES LABELS layers)
