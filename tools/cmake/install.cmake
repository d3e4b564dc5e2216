# Install rules: the headers and their single file, the CMake and pkg-config packages, and an archive and a Debian package of them.
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/stepmeter)

install(DIRECTORY include/stepmeter TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

# The one file carries the packages that this build uses. An install with no build makes it too.
set(make_single_file ${PROJECT_BINARY_DIR}/make_single_file.cmake)
file(GENERATE OUTPUT ${make_single_file} CONTENT "set(OUT [[${PROJECT_BINARY_DIR}/single_file]])
set(CMAKE_INCLUDE_PATH [[$<TARGET_PROPERTY:stepmeter,INTERFACE_INCLUDE_DIRECTORIES>]])
include([[${CMAKE_CURRENT_LIST_DIR}/single_file.cmake]])\n")
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/*)
add_custom_command(OUTPUT single_file/stepmeter.hpp single_file/stepmeter.h COMMAND ${CMAKE_COMMAND} -P ${make_single_file}
  DEPENDS ${headers} ${make_single_file} ${CMAKE_CURRENT_LIST_DIR}/single_file.cmake VERBATIM)
add_custom_target(stepmeter_single_file ALL DEPENDS single_file/stepmeter.hpp)
install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND [[${CMAKE_COMMAND}]] -P [[${make_single_file}]])")
install(DIRECTORY ${PROJECT_BINARY_DIR}/single_file/ DESTINATION ${CMAKE_INSTALL_DATADIR}/stepmeter)

# A fetched dependency has no package of its own, so its headers travel with ours.
set(bundle_dir ${CMAKE_INSTALL_INCLUDEDIR}/stepmeter/bundled)
foreach(folder ${stepmeter_fmt_fetched}/fmt ${stepmeter_nlohmann_json_fetched}/nlohmann)
  if(NOT folder MATCHES "^/(fmt|nlohmann)$")
    install(DIRECTORY ${folder} DESTINATION ${bundle_dir})
    target_include_directories(stepmeter INTERFACE $<INSTALL_INTERFACE:${bundle_dir}>)
  endif()
endforeach()

install(TARGETS stepmeter EXPORT stepmeter)
install(EXPORT stepmeter NAMESPACE stepmeter:: FILE stepmeter-targets.cmake DESTINATION ${package_dir})
string(COMPARE NOTEQUAL "${stepmeter_fmt_fetched}" "" fmt_bundled)
string(COMPARE NOTEQUAL "${stepmeter_nlohmann_json_fetched}" "" json_bundled)
file(RELATIVE_PATH package_includes ${CMAKE_INSTALL_FULL_DATADIR}/cmake/stepmeter ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(tools/cmake/stepmeter-config.cmake.in stepmeter-config.cmake @ONLY)
write_basic_package_version_file(stepmeter-config-version.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES
  ${PROJECT_BINARY_DIR}/stepmeter-config.cmake
  ${PROJECT_BINARY_DIR}/stepmeter-config-version.cmake
  tools/cmake/compiled.cmake
  tools/cmake/implementation.cpp
  tools/cmake/nvtx.cmake
  DESTINATION ${package_dir})

file(RELATIVE_PATH pc_includes ${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(pc_requires "")
if(NOT fmt_bundled)
  string(APPEND pc_requires " fmt")
endif()
if(NOT json_bundled)
  string(APPEND pc_requires " nlohmann_json")
endif()
configure_file(tools/cmake/stepmeter.pc.in stepmeter.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/stepmeter.pc DESTINATION ${CMAKE_INSTALL_DATADIR}/pkgconfig)

# pkg-config cannot build, so it gets the runtime as a library. An install with no build has neither.
file(RELATIVE_PATH pc_libraries ${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR})
stepmeter_cxx_libraries(pc_cxx_libraries)
list(TRANSFORM pc_cxx_libraries PREPEND -l)
list(JOIN pc_cxx_libraries " " pc_cxx_libraries)
configure_file(tools/cmake/stepmeter-compiled.pc.in stepmeter-compiled.pc.unbuilt @ONLY)
add_custom_command(TARGET stepmeter_runtime POST_BUILD WORKING_DIRECTORY ${PROJECT_BINARY_DIR}
  COMMAND ${CMAKE_COMMAND} -E copy stepmeter-compiled.pc.unbuilt stepmeter-compiled.pc)
install(TARGETS stepmeter_runtime OPTIONAL)
install(FILES ${PROJECT_BINARY_DIR}/stepmeter-compiled.pc DESTINATION ${CMAKE_INSTALL_DATADIR}/pkgconfig OPTIONAL)

if(PROJECT_IS_TOP_LEVEL)
  set_target_properties(stepmeter_runtime PROPERTIES EXCLUDE_FROM_ALL OFF
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  set(CPACK_GENERATOR TGZ)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_MAINTAINER "The stepmeter project")
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libdw1, libfmt-dev, nlohmann-json3-dev")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_SOURCE_IGNORE_FILES /\\.git/ /build[^/]*/)
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()
