# How this project's own programs are compiled. None of it reaches a user's targets.

function(stepmeter_own_flags target)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF C_EXTENSIONS OFF C_STANDARD 99)
  if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -Wshadow)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    # Clang 19 reports a deprecation inside libstdc++ 12's own std::stable_sort.
    target_compile_options(${target} PRIVATE -Wno-deprecated-declarations)
  endif()
  if(STEPMETER_WERROR)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
endfunction()

# For code that uses the library header-only, or includes its insides.
function(stepmeter_own_target target)
  stepmeter_own_flags(${target})
  target_link_libraries(${target} PRIVATE stepmeter::stepmeter)
endfunction()

# A program that uses the compiled runtime.
function(stepmeter_program target)
  add_executable(${target} ${ARGN})
  stepmeter_own_flags(${target})
  target_link_libraries(${target} PRIVATE stepmeter::compiled)
endfunction()
