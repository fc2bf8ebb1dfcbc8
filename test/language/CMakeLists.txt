set(environment TILEC=$<TARGET_FILE:tilec_command> PYTHONPATH=${PROJECT_SOURCE_DIR}/test/cli)
add_test(NAME language COMMAND ${TILEC_PYTHON} -m unittest WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(language PROPERTIES TIMEOUT 600 ENVIRONMENT "${environment}")
