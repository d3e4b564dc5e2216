stepmeter_require(doctest doctest::doctest)

add_library(nvtx_injection MODULE support/nvtx_injection.cpp)
stepmeter_own_target(nvtx_injection)
target_compile_options(nvtx_injection PRIVATE -fno-sanitize=all) # It would load a second runtime.
target_link_options(nvtx_injection PRIVATE -fno-sanitize=all)

find_package(OpenMP QUIET)
find_library(STEPMETER_GNU_OPENMP libgomp.so.1)
if(STEPMETER_GNU_OPENMP)
  add_library(openmp_plugin MODULE support/openmp_plugin.cpp)
  set_target_properties(openmp_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  target_compile_options(openmp_plugin PRIVATE -fno-sanitize=all)
  target_link_options(openmp_plugin PRIVATE -fno-sanitize=all)
  target_link_libraries(openmp_plugin PRIVATE ${STEPMETER_GNU_OPENMP})
endif()

# The tests check numbers, not speed, and compile in half the time unoptimised.
function(stepmeter_test_code target)
  stepmeter_own_target(${target})
  target_compile_options(${target} PRIVATE -O0)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${STEPMETER_UNITY} UNITY_BUILD_BATCH_SIZE 0)
endfunction()

add_library(test_support STATIC support/main.cpp support/process.cpp support/rig.cpp)
stepmeter_test_code(test_support)
set_source_files_properties(support/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC ${stepmeter_doctest} stepmeter::compiled)
target_compile_definitions(test_support
  PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS
  PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}" PROGRAM_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
    NVTX_INJECTION="$<TARGET_FILE:nvtx_injection>")
add_dependencies(test_support nvtx_injection)

# One program for the *_test.cpp files of some folders. Each case is one CTest entry,
# which the program lists once it is built.
function(stepmeter_tests target)
  list(TRANSFORM ARGN APPEND /*_test.cpp OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${patterns})
  add_executable(${target} ${sources})
  stepmeter_test_code(${target})
  target_link_libraries(${target} PRIVATE test_support)
  set(entries ${CMAKE_CURRENT_BINARY_DIR}/${target}.cmake)
  file(TOUCH ${entries})
  add_custom_command(TARGET ${target} POST_BUILD COMMAND ${target} --list-test-cases --reporters=ctest > ${entries})
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${entries})
endfunction()

stepmeter_tests(loop_tests core loop c)
stepmeter_tests(library_tests output profiling system diagnosis)
if(STEPMETER_BUILD_CLI)
  stepmeter_tests(program_tests examples cli fuzz)
  target_link_libraries(program_tests PRIVATE cli_parts)

  # Built by fuzz/run.
  add_executable(fuzzer EXCLUDE_FROM_ALL fuzz/fuzzer.cpp)
  stepmeter_own_target(fuzzer)
  target_include_directories(fuzzer PRIVATE .)
  target_link_libraries(fuzzer PRIVATE cli_parts)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
else()
  message(STATUS "stepmeter: the tests of the examples and the command are skipped without STEPMETER_BUILD_CLI")
endif()

# CUDA is tested against a stand-in, which has the name of the driver's library.
find_path(STEPMETER_CUDA_INCLUDE_DIR cuda_profiler_api.h HINTS ${STEPMETER_NVTX_INCLUDE_DIR})
if(STEPMETER_CUDA_INCLUDE_DIR)
  add_library(cuda_stand_in SHARED devices/cuda_stand_in.cpp)
  stepmeter_own_flags(cuda_stand_in)
  set_target_properties(cuda_stand_in PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
  target_include_directories(cuda_stand_in SYSTEM PUBLIC ${STEPMETER_CUDA_INCLUDE_DIR})
  target_include_directories(cuda_stand_in PUBLIC .)
  target_compile_features(cuda_stand_in PRIVATE cxx_std_17)
  target_compile_options(cuda_stand_in PRIVATE -fno-sanitize=all)
  target_link_options(cuda_stand_in PRIVATE -fno-sanitize=all)
  stepmeter_tests(device_tests devices)
  target_link_libraries(device_tests PRIVATE cuda_stand_in)

  # The checks of gpu/run, but for those of cost.
  file(GLOB check_sources CONFIGURE_DEPENDS gpu/*.cpp)
  add_executable(cuda_checks ${check_sources})
  stepmeter_test_code(cuda_checks)
  target_link_libraries(cuda_checks PRIVATE cuda_stand_in stepmeter::compiled Threads::Threads)
  foreach(group wait loop harm limit span)
    add_test(NAME devices/cuda_${group} COMMAND cuda_checks run ${group})
    set_tests_properties(devices/cuda_${group} PROPERTIES TIMEOUT 600)
  endforeach()
  set_tests_properties(devices/cuda_wait devices/cuda_loop devices/cuda_harm
    PROPERTIES LABELS "long;timed" RUN_SERIAL ON)
  set_tests_properties(devices/cuda_limit PROPERTIES LABELS long COST 70)
else()
  add_test(NAME devices/cuda_rules COMMAND sh -c
    [[echo "SKIPPED: this test needs CUDA's headers"; [ -z "$STEPMETER_TEST_NO_SKIPS" ] && exit 77]])
  set_tests_properties(devices/cuda_rules PROPERTIES SKIP_RETURN_CODE 77)
endif()

add_executable(signal_counter support/signal_counter.cpp)
stepmeter_own_flags(signal_counter)

stepmeter_program(ending_trainer support/ending_trainer.cpp)
stepmeter_program(scripted_trainer support/scripted_trainer.cpp)
stepmeter_program(made_up_trainer support/made_up_trainer.cpp)
target_include_directories(made_up_trainer PRIVATE ../examples)
target_link_libraries(made_up_trainer PRIVATE Threads::Threads)

# Optimised as a user's trainer is, but with a frame for each function that it plants something in.
stepmeter_program(planted_trainer support/planted_trainer.cpp)
target_include_directories(planted_trainer PRIVATE ../examples)
target_compile_options(planted_trainer PRIVATE -O2 -g -fno-optimize-sibling-calls -fno-sanitize=all -Wno-unknown-pragmas)
target_link_libraries(planted_trainer PRIVATE Threads::Threads $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
if(STEPMETER_BLAS AND STEPMETER_CBLAS_INCLUDE_DIR)
  target_compile_definitions(planted_trainer PRIVATE HAS_BLAS)
  target_include_directories(planted_trainer SYSTEM PRIVATE ${STEPMETER_CBLAS_INCLUDE_DIR})
  target_link_libraries(planted_trainer PRIVATE ${STEPMETER_BLAS})
endif()

if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  stepmeter_program(waiting_trainer support/waiting_trainer.cpp)
  target_link_libraries(waiting_trainer PRIVATE Threads::Threads)
  foreach(trainer calling_trainer known_trainer)
    stepmeter_program(${trainer} support/${trainer}.cpp)
    target_compile_options(${trainer} PRIVATE -O2 -g -fno-omit-frame-pointer -fno-optimize-sibling-calls -fno-sanitize=all)
    target_link_libraries(${trainer} PRIVATE Threads::Threads)
  endforeach()
endif()

add_executable(printing_trainer support/printing_trainer.cpp)
stepmeter_own_flags(printing_trainer)
target_compile_features(printing_trainer PRIVATE cxx_std_17)
target_include_directories(printing_trainer PRIVATE ../examples)
target_compile_options(printing_trainer PRIVATE -O2 -fno-optimize-sibling-calls -fno-sanitize=all)
target_link_options(printing_trainer PRIVATE -fno-sanitize=all)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(MPI_CXX_FOUND)
  stepmeter_program(faulty_job support/faulty_job.cpp)
  target_include_directories(faulty_job PRIVATE ../examples)
  target_link_libraries(faulty_job PRIVATE MPI::MPI_CXX)
endif()

find_package(OpenCL QUIET)
if(OpenCL_FOUND)
  stepmeter_program(lazy_opencl devices/lazy_opencl.cpp)
  target_link_libraries(lazy_opencl PRIVATE OpenCL::OpenCL)
endif()

add_subdirectory(benchmarks)
add_subdirectory(consumers)
