# The page of `tilec report`, in a real browser. Only Debian packages the headless one; elsewhere the test is skipped.
add_test(NAME report_page COMMAND ${TILEC_PYTHON} -m unittest test_page WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set(environment TILEC=$<TARGET_FILE:tilec_command> STAND_IN=$<TARGET_FILE_DIR:stand_in>
                PYTHONPATH=${PROJECT_SOURCE_DIR}/test/cli)
set_tests_properties(report_page PROPERTIES TIMEOUT 600 ENVIRONMENT "${environment}"
                     SKIP_REGULAR_EXPRESSION "OK \\(skipped=")
