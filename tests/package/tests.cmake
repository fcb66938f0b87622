add_test(NAME "package: the archive runs outside the checkout, and the example builds against it"
    COMMAND bash ${CMAKE_CURRENT_LIST_DIR}/check_archive.sh ${PROJECT_BINARY_DIR}/CPackConfig.cmake
            -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} -DNNBENCH_SLANGC=${NNBENCH_SLANGC}
            -G ${CMAKE_GENERATOR} -DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM})
set_tests_properties("package: the archive runs outside the checkout, and the example builds against it"
    PROPERTIES LABELS package ENVIRONMENT "CMAKE=${CMAKE_COMMAND};CPACK=${CMAKE_CPACK_COMMAND};OBJDUMP=${CMAKE_OBJDUMP}")
