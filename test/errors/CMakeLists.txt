add_test(NAME errors COMMAND ${TILEC_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/run.py $<TARGET_FILE:tilec_command>)
