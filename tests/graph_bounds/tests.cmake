add_executable(graph-bounds ${CMAKE_CURRENT_LIST_DIR}/graph_bounds.cpp)
nnbench_compile_options(graph-bounds)
target_compile_options(graph-bounds PRIVATE -O0)
target_link_libraries(graph-bounds PRIVATE nnbench fmt::fmt)
add_dependencies(graph-bounds nnbench-onnx)

foreach(name facts node_vectors refusals soundness tightness)
    add_test(NAME "graph bounds: ${name}" COMMAND ${NNBENCH_TEST_PYTHON} -m pytest -q -p no:cacheprovider
             ${CMAKE_CURRENT_LIST_DIR}/${name}_test.py)
    set_tests_properties("graph bounds: ${name}" PROPERTIES LABELS graph_bounds
        ENVIRONMENT NNBENCH_GRAPH_BOUNDS=$<TARGET_FILE:graph-bounds>)
endforeach()
