# Each case builds outside the checkout, as a user would. See check for what they do.
set(cases released_api released_steps released_c find_package subdirectory fetched git_url one_command nvcc standard_library_only
  only_c makefile single_file single_file_beside_others switches clang libcxx macos newest_fmt threads shared_library exit_status aarch64 windows
  windows_code_page docs)
if(STEPMETER_INSTALL AND STEPMETER_BUILD_CLI)
  list(APPEND cases archive debian_package install_command newest_simdjson readme tutorial)
endif()
foreach(case ${cases})
  add_test(NAME consumers/${case} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/check ${case})
  set_tests_properties(consumers/${case} PROPERTIES SKIP_RETURN_CODE 77 LABELS consumers TIMEOUT 900 COST 10
    ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};NVTX_INCLUDE=${STEPMETER_NVTX_INCLUDE_DIR};BUILD_DIR=${PROJECT_BINARY_DIR};RUNTIME=$<TARGET_FILE:stepmeter_runtime>")
endforeach()

if(STEPMETER_INSTALL AND STEPMETER_BUILD_CLI)
  add_test(NAME workflows COMMAND bash ${PROJECT_SOURCE_DIR}/tests/workflows/check $<TARGET_FILE:stepmeter_runtime>)
  set_tests_properties(workflows PROPERTIES SKIP_RETURN_CODE 77 LABELS consumers TIMEOUT 1800 COST 30)
endif()

# Without a GPU it compiles the checks, and then says that it was skipped.
add_test(NAME gpu COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/check gpu)
set_tests_properties(gpu PROPERTIES SKIP_RETURN_CODE 77 LABELS consumers TIMEOUT 900 COST 20)

# Never built here: the target gives clang-tidy a compile command for these files.
add_library(consumer_sources OBJECT EXCLUDE_FROM_ALL beside_others.cpp exits.cpp loop.c loop.cpp main.cpp plugin_host.cpp portable.cpp
  released_api.c released_api.cpp released_steps.cpp)
stepmeter_own_flags(consumer_sources)
set_source_files_properties(beside_others.cpp PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/include/stepmeter)
target_link_libraries(consumer_sources PRIVATE stepmeter::compiled)
