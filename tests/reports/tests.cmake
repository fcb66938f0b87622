add_test(NAME "reports: a browser and other programs read the reports"
         COMMAND ${CMAKE_CURRENT_LIST_DIR}/browser.sh $<TARGET_FILE:nnbench-program>)
set_tests_properties("reports: a browser and other programs read the reports" PROPERTIES
                     LABELS reports SKIP_RETURN_CODE 77)
