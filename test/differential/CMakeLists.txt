add_test(NAME differential COMMAND ${TILEC_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/run.py
                                   --tilec $<TARGET_FILE:tilec_command> --count 40 --keep ${CMAKE_CURRENT_BINARY_DIR})
set_tests_properties(differential PROPERTIES PROCESSORS 2)
