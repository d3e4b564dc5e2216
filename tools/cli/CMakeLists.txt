stepmeter_require(CLI11 CLI11::CLI11)
find_package(Boost 1.74 CONFIG QUIET)
stepmeter_require(boost_math Boost::math Boost::headers)

# Each folder is one translation unit, which compiles the large headers once. All are optimised
# alike, so it does not matter whose copy of an inline function the linker keeps.
function(stepmeter_cli_code target)
  stepmeter_own_target(${target})
  target_include_directories(${target} PUBLIC .)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O2>)
endfunction()

add_library(cli_parts STATIC)
foreach(folder model reading analysis running views)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  target_sources(cli_parts PRIVATE ${sources})
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${folder})
endforeach()
stepmeter_cli_code(cli_parts)

# The report holds its style sheet and its script.
file(READ views/page.css page_style)
file(READ views/page.js page_script)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS views/page.css views/page.js)
configure_file(views/page_files.hpp.in views/page_files.hpp @ONLY)
target_include_directories(cli_parts PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

set_target_properties(cli_parts PROPERTIES UNITY_BUILD_MODE GROUP)
target_link_libraries(cli_parts PRIVATE ${stepmeter_boost_math})
if(stepmeter_boost_math_fetched)
  target_compile_definitions(cli_parts PRIVATE BOOST_MATH_STANDALONE)
endif()

file(GLOB sources CONFIGURE_DEPENDS commands/*.cpp)
add_executable(stepmeter_cli ${sources})
stepmeter_cli_code(stepmeter_cli)
target_link_libraries(stepmeter_cli PRIVATE cli_parts ${stepmeter_CLI11})
set_target_properties(stepmeter_cli PROPERTIES OUTPUT_NAME stepmeter)
if(STEPMETER_INSTALL)
  install(TARGETS stepmeter_cli)
endif()
