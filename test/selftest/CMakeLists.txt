add_test(NAME selftest COMMAND ${TILEC_PYTHON} -B -m unittest test_selftest WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set(environment TILEC=$<TARGET_FILE:tilec_command> STAND_IN_DRIVER=$<TARGET_FILE_DIR:stand_in>)
set_tests_properties(selftest PROPERTIES TIMEOUT 600 ENVIRONMENT "${environment}")
