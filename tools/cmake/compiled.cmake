# Defines stepmeter::compiled. Installed with the package, where it builds the runtime with the
# user's own compiler, and only if something links it.

# Sets `result` to what a C linker must add for the C++ code, such as stdc++ and m.
function(stepmeter_cxx_libraries result)
  set(libraries ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
  list(FILTER libraries INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+.*|m)$")
  list(REMOVE_DUPLICATES libraries)
  set(${result} ${libraries} PARENT_SCOPE)
endfunction()

# `user_has_cxx` is false where the user's folder knows only C, and so cannot link as C++.
function(stepmeter_add_compiled source headers user_has_cxx)
  if(TARGET stepmeter::compiled)
    return()
  endif()
  add_library(stepmeter_runtime EXCLUDE_FROM_ALL "${source}")
  target_link_libraries(stepmeter_runtime PRIVATE stepmeter::stepmeter)
  set_target_properties(stepmeter_runtime PROPERTIES OUTPUT_NAME stepmeter POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON WINDOWS_EXPORT_ALL_SYMBOLS ON)
  if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
    target_compile_options(stepmeter_runtime PRIVATE $<$<CONFIG:,Release>:-O2>)
  endif()

  add_library(stepmeter::compiled INTERFACE IMPORTED GLOBAL)
  target_include_directories(stepmeter::compiled INTERFACE "${headers}")
  target_compile_definitions(stepmeter::compiled INTERFACE STEPMETER_COMPILED)
  if(user_has_cxx)
    target_compile_features(stepmeter::compiled INTERFACE cxx_std_17)
    target_link_libraries(stepmeter::compiled INTERFACE stepmeter_runtime)
  else()
    stepmeter_cxx_libraries(libraries)
    add_dependencies(stepmeter::compiled stepmeter_runtime)
    target_link_libraries(stepmeter::compiled INTERFACE
      $<TARGET_LINKER_FILE:stepmeter_runtime> ${libraries} ${CMAKE_THREAD_LIBS_INIT} ${CMAKE_DL_LIBS})
  endif()
endfunction()
