# Writes the whole library as stepmeter.hpp, and its C interface as stepmeter.h:
#   cmake -DOUT=FOLDER [-DCMAKE_PREFIX_PATH=WHERE_FMT_AND_JSON_ARE] -P tools/cmake/single_file.cmake
cmake_minimum_required(VERSION 3.21)
if(NOT OUT)
  message(FATAL_ERROR "Name the folder to write to: cmake -DOUT=FOLDER -P ${CMAKE_CURRENT_LIST_FILE}")
endif()
set(stepmeter_folder ${CMAKE_CURRENT_LIST_DIR}/../../include)
find_path(fmt_folder fmt/format.h PATHS /usr/local/include /usr/include)
find_path(nlohmann_folder nlohmann/json.hpp PATHS /usr/local/include /usr/include)
if(NOT fmt_folder OR NOT nlohmann_folder)
  message(FATAL_ERROR "The one file carries fmt and nlohmann/json, so making it needs their headers. Install "
    "libfmt-dev and nlohmann-json3-dev, or add -DCMAKE_PREFIX_PATH=DIR before -P.")
endif()
file(READ ${stepmeter_folder}/../LICENSE licence)

# The two packages are no longer the system's headers, whose warnings a compiler keeps to itself.
set(hide_warnings "#if defined(__GNUC__)\n#pragma GCC diagnostic push\n")
foreach(warning pragmas unknown-warning-option conversion sign-conversion shadow deprecated-declarations
    deprecated-literal-operator array-bounds stringop-overflow dangling-reference)
  string(APPEND hide_warnings "#pragma GCC diagnostic ignored \"-W${warning}\"\n")
endforeach()
set(show_warnings "#if defined(__GNUC__)\n#pragma GCC diagnostic pop\n#endif\n")

# What stands before each package. fmt has its licence in its own text.
set(before_fmt/format.h [[
#define FMT_HEADER_ONLY 1
#ifdef _WIN32
#define FMT_UNICODE 0
#endif
]])
string(REGEX REPLACE "Copyright [^\n]*" "Copyright (c) Niels Lohmann, and the others who are named below" json_licence "${licence}")
set(before_nlohmann/json.hpp "/* JSON for Modern C++\n\n${json_licence}*/\n#define JSON_USE_GLOBAL_UDLS 0\n")

# Appends a header to `text`, unless it is in `added`, with each header that it carries in place of its include.
function(add name)
  if(name STREQUAL stepmeter/basics/fmt.hpp) # It chooses how to use the program's own fmt.
    set(name fmt/format.h)
  endif()
  if(name IN_LIST added)
    return()
  endif()
  list(APPEND added ${name})
  string(REGEX MATCH "^[a-z]+" package ${name})
  file(READ ${${package}_folder}/${name} rest)
  if(DEFINED before_${name})
    set(rest "${hide_warnings}#endif\n${before_${name}}${rest}${show_warnings}")
  endif()
  string(REPLACE "#pragma once\n" "" rest "${rest}")
  # Only C++11 needs this piece, which has another licence.
  string(REGEX REPLACE "// The following code is taken from [^\n]*abseil.*//// END OF CODE FROM GOOGLE ABSEIL" "" rest "${rest}")
  if(package STREQUAL fmt)
    string(REGEX REPLACE "\n# *include \"([a-z-]+\\.h)\"" "\n#include \"fmt/\\1\"" rest "${rest}")
  endif()
  while(rest MATCHES "\n#include (\"((stepmeter|fmt)/[^\"]+)\"|<(nlohmann/[^>]+)>)[^\n]*")
    set(included ${CMAKE_MATCH_2}${CMAKE_MATCH_4})
    string(FIND "${rest}" "${CMAKE_MATCH_0}" begin)
    string(LENGTH "${CMAKE_MATCH_0}" length)
    math(EXPR end "${begin} + ${length}")
    string(SUBSTRING "${rest}" 0 ${begin} before)
    string(SUBSTRING "${rest}" ${end} -1 rest)
    string(APPEND text "${before}\n")
    add(${included})
  endwhile()
  set(text "${text}${rest}" PARENT_SCOPE)
  set(added ${added} PARENT_SCOPE)
endfunction()

macro(add_if condition name)
  string(APPEND text "#if ${condition}\n")
  add(stepmeter/${name})
  string(APPEND text "#endif\n")
endmacro()

set(notice "/* Generated from stepmeter's include folder. Do not edit.\n\n${licence}*/\n")

# A header stands where it is first included, so one that two conditions need comes before both.
set(text "${notice}")
string(APPEND text [[
// All of stepmeter. It needs only C++17: it carries fmt and nlohmann/json, with their licences,
// under names of its own. Define these before including it:
//   STEPMETER_COMPILED        leaves out the runtime, which one other source file then compiles.
//   STEPMETER_IMPLEMENTATION  makes this that source file. It also defines the C functions.
//   STEPMETER_WITH_CUDA       adds cuda_events() and cuda_profiler().
//   STEPMETER_WITH_OPENCL     adds opencl_events().
#ifndef STEPMETER_SINGLE_FILE
#define STEPMETER_SINGLE_FILE
#ifdef STEPMETER_IMPLEMENTATION
#undef STEPMETER_COMPILED
#endif
]])
add(stepmeter/api/build.h)
add(stepmeter/meter.hpp)
add_if("!defined(STEPMETER_COMPILED) || defined(STEPMETER_WITH_CUDA)" system/cuda_driver.hpp)
add(stepmeter/stepmeter.hpp)
add_if("defined(STEPMETER_IMPLEMENTATION)" implementation.hpp)
add_if("defined(STEPMETER_WITH_CUDA)" device/cuda.hpp)
add_if("defined(STEPMETER_WITH_CUDA) && __has_include(<cuda_profiler_api.h>)" profiling/cuda_profiler.hpp)
add_if("defined(STEPMETER_WITH_OPENCL)" device/opencl.hpp)

# Only macros and namespaces get our prefix, so the addresses in the licences stay as they are.
string(REGEX REPLACE "([^A-Za-z0-9_])(FMT_|JSON_|NLOHMANN_|INCLUDE_NLOHMANN_)" "\\1STEPMETER_\\2" text "${text}")
string(REGEX REPLACE "([^A-Za-z0-9_])(fmt|nlohmann)::" "\\1stepmeter_\\2::" text "${text}")
string(REGEX REPLACE "namespace (fmt|nlohmann)([^A-Za-z0-9_])" "namespace stepmeter_\\1\\2" text "${text}")
file(WRITE ${OUT}/stepmeter.hpp "${text}#endif\n")

set(text "${notice}")
set(added "")
add(stepmeter/stepmeter.h)
file(WRITE ${OUT}/stepmeter.h "${text}")
