# A relocatable folder: the command, the library and the shared libraries that they need.
set_target_properties(nnbench PROPERTIES INSTALL_RPATH "$ORIGIN")
set_target_properties(nnbench-program PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
install(TARGETS nnbench nnbench-program RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
