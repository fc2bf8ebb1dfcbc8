# The two libraries that hosts link, what `cmake --install` copies, and CPack's packages. Both libraries hold LLVM and
# show only tilec_*, so that they can share a process with another LLVM.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(public_header ${PROJECT_SOURCE_DIR}/include/tilec.h)
set(package_folder ${PROJECT_BINARY_DIR}/package)
set(system_libraries stdc++ m z zstd pthread dl)

# Linking starts from the public functions, and keeps only what they reach.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${public_header})
file(READ ${public_header} header_text)
string(REGEX MATCHALL "\nTILEC_API [^(]*" public_functions "${header_text}")
list(TRANSFORM public_functions REPLACE "^.*[ *]" "")
list(TRANSFORM public_functions PREPEND --undefined= OUTPUT_VARIABLE link_roots)

file(CONFIGURE OUTPUT ${package_folder}/exports.map CONTENT "{ global: tilec_*; local: *; };\n")
file(CONFIGURE OUTPUT ${package_folder}/shared.c CONTENT "#include <tilec.h>\n")
add_library(tilec_shared SHARED ${package_folder}/shared.c)
target_link_libraries(tilec_shared PRIVATE tilec_core)
list(TRANSFORM link_roots PREPEND LINKER: OUTPUT_VARIABLE shared_link_roots)
# It is never unloaded, since LLVM leaves state behind that outlives a dlclose.
target_link_options(tilec_shared PRIVATE ${shared_link_roots} LINKER:--version-script=${package_folder}/exports.map
                    LINKER:--gc-sections LINKER:-z,nodelete)
set_target_properties(tilec_shared PROPERTIES OUTPUT_NAME tilec EXPORT_NAME tilec
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

# An archive cannot hide symbols, so it holds one object: everything linked together, and then made local.
if(TILEC_SHARED_LLVM)
    list(PREPEND system_libraries ${TILEC_LLVM_LIBRARIES})
else()
    set(llvm_archives ${TILEC_LLVM_LIBRARIES})
endif()
add_custom_command(OUTPUT ${package_folder}/tilec.o DEPENDS tilec_core VERBATIM COMMENT "Merging tilec and LLVM"
                   COMMAND ${TILEC_GNU_LINKER} -r --gc-sections --force-group-allocation ${link_roots}
                           -o ${package_folder}/tilec.o $<TARGET_FILE:tilec_core> ${llvm_archives}
                   COMMAND ${TILEC_GNU_OBJCOPY} --wildcard --keep-global-symbol=tilec_* --remove-section=.llvm_addrsig
                           ${package_folder}/tilec.o)
add_library(tilec_static STATIC ${package_folder}/tilec.o)
set_target_properties(tilec_static PROPERTIES OUTPUT_NAME tilec LINKER_LANGUAGE C)
target_link_libraries(tilec_static INTERFACE ${system_libraries})

add_library(tilec::tilec ALIAS tilec_shared)
add_library(tilec::tilec_static ALIAS tilec_static)
foreach(library IN ITEMS tilec_shared tilec_static)
    target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                               $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()

if(NOT PROJECT_IS_TOP_LEVEL)
    # A project that fetches tilec builds only what it links, and installs none of it.
    set_target_properties(tilec_shared tilec_static tilec_command PROPERTIES EXCLUDE_FROM_ALL ON)
    return()
endif()

# The paths start from the file's own folder, so that an installed tree can be moved.
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM system_libraries REPLACE "^([^/])(.*)" "-l\\1\\2" OUTPUT_VARIABLE private_flags)
list(JOIN private_flags " " private_flags)
file(CONFIGURE OUTPUT ${package_folder}/tilec.pc @ONLY CONTENT [[
libdir=${pcfiledir}/..
includedir=${libdir}/@include_from_lib@

Name: tilec
Description: @PROJECT_DESCRIPTION@
Version: @PROJECT_VERSION@
Cflags: -I${includedir}
Libs: -L${libdir} -ltilec
Libs.private: @private_flags@
]])
write_basic_package_version_file(${package_folder}/tilec-config-version.cmake COMPATIBILITY SameMajorVersion)

install(TARGETS tilec_command)
install(TARGETS tilec_shared tilec_static EXPORT tilec)
install(FILES ${public_header} TYPE INCLUDE)
install(EXPORT tilec NAMESPACE tilec:: FILE tilec-config.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/tilec)
install(FILES ${package_folder}/tilec-config-version.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/tilec)
install(FILES ${package_folder}/tilec.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES docs/tilec.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES LICENSE TYPE DOC)
install(DIRECTORY licenses TYPE DOC)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_CONTACT "The tilec authors")
set(CPACK_PACKAGE_DESCRIPTION "The tilec command, and the library that compiles and launches kernels in a host program.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
include(CPack)
