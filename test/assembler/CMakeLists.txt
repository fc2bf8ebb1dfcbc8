add_test(NAME assembler COMMAND ${TILEC_PYTHON} -m unittest test_assembler WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set(environment TILEC=$<TARGET_FILE:tilec_command> STAND_IN=$<TARGET_FILE:stand_in> PTXAS=${TILEC_PTXAS})
set_tests_properties(assembler PROPERTIES TIMEOUT 600 ENVIRONMENT "${environment}")
