foreach(name api every_operation export install kernel_file lost_worker operation tutorial)
    add_test(NAME "python: ${name}" COMMAND ${NNBENCH_TEST_PYTHON} -m pytest -q -p no:cacheprovider
             ${CMAKE_CURRENT_LIST_DIR}/${name}_test.py)
    set_tests_properties("python: ${name}" PROPERTIES LABELS python COST 40 ENVIRONMENT
        "NNBENCH_PROGRAM=$<TARGET_FILE:nnbench-program>;NNBENCH_BUILD=${PROJECT_BINARY_DIR}")
endforeach()
