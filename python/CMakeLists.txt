# The Python package. For a wheel, scikit-build-core installs its compiled parts; otherwise the whole package is laid
# out in the build folder's python/, from where the tests import it.
if(SKBUILD)
    set(TILEC_PYTHON ${Python_EXECUTABLE})
endif()
execute_process(COMMAND ${TILEC_PYTHON} -c "import sysconfig; print(sysconfig.get_path('include'), end='')"
                OUTPUT_VARIABLE python_include_dir ERROR_QUIET)
if(NOT EXISTS ${python_include_dir}/Python.h)
    if(SKBUILD)
        message(FATAL_ERROR "tilec needs Python's headers, which Debian and Ubuntu call python3-dev.")
    endif()
    message(STATUS "No Python.h, so no Python package")
    return()
endif()

file(GLOB extension_sources CONFIGURE_DEPENDS core/*.c)
add_library(tilec_python MODULE ${extension_sources})
target_include_directories(tilec_python SYSTEM PRIVATE ${python_include_dir})
target_include_directories(tilec_python PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tilec_python PRIVATE tilec_shared)
set_target_properties(tilec_python PROPERTIES PREFIX "" OUTPUT_NAME _core SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY tilec)

# What makes the switch in every process that inherits TILEC_REPLACE_TRITON.
set(startup ${CMAKE_CURRENT_SOURCE_DIR}/tilec/_switch/startup/sitecustomize.py)

if(NOT SKBUILD)
    file(GLOB_RECURSE earlier_links ${CMAKE_CURRENT_BINARY_DIR}/tilec/*.py)
    foreach(link IN LISTS earlier_links)
        if(NOT EXISTS ${link}) # its module has moved
            file(REMOVE ${link})
        endif()
    endforeach()
    file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} tilec/*.py tilec/*.pyi
         tilec/py.typed)
    foreach(module IN LISTS modules)
        cmake_path(GET module PARENT_PATH folder)
        file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
        file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${CMAKE_CURRENT_BINARY_DIR}/${module} SYMBOLIC)
    endforeach()
    file(CREATE_LINK ${startup} ${CMAKE_CURRENT_BINARY_DIR}/sitecustomize.py SYMBOLIC)
    return()
endif()

# A wheel holds no links, and has no room for the library twice: so one plain libtilec.so, which the command uses too.
# Of the core's archive, which comes second, the command then takes only support/ and Jansson.
set_property(TARGET tilec_shared PROPERTY VERSION)
set_property(TARGET tilec_shared PROPERTY SOVERSION)
set_property(TARGET tilec_command PROPERTY LINK_LIBRARIES tilec_shared $<TARGET_FILE:tilec_core> m Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(tilec_command PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(tilec_command SYSTEM PRIVATE ${TILEC_UTHASH_INCLUDE_DIR} ${TILEC_JANSSON_INCLUDE_DIR})
set_target_properties(tilec_python tilec_command PROPERTIES INSTALL_RPATH $ORIGIN)
install(TARGETS tilec_python tilec_shared tilec_command LIBRARY DESTINATION tilec COMPONENT python
        RUNTIME DESTINATION tilec COMPONENT python)
install(FILES tilec.pth DESTINATION . COMPONENT python)
install(FILES ${startup} DESTINATION . RENAME _tilec_startup.py COMPONENT python)
