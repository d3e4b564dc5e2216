# The library that the command preloads into other programs. It needs only the C library.
add_library(stepmeter_preload MODULE lines.cpp timers.cpp wrappers.cpp)
stepmeter_own_flags(stepmeter_preload)
target_compile_features(stepmeter_preload PRIVATE cxx_std_17)
target_compile_options(stepmeter_preload PRIVATE
  -O2 -fno-exceptions -fno-rtti -fno-sanitize=all -U_GLIBCXX_ASSERTIONS -ftls-model=initial-exec)
# A handler of a signal must not wait for a function to be bound.
target_link_options(stepmeter_preload PRIVATE -fno-sanitize=all LINKER:--as-needed,-z,now,-z,defs)
target_link_libraries(stepmeter_preload PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(stepmeter_preload PROPERTIES OUTPUT_NAME stepmeter-preload
  CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY $<TARGET_FILE_DIR:stepmeter_cli>/../lib/stepmeter)
add_dependencies(stepmeter_cli stepmeter_preload)
if(STEPMETER_INSTALL)
  # The command looks for it there, from wherever it has been moved to.
  cmake_path(SET folder NORMALIZE ${CMAKE_INSTALL_BINDIR}/../lib/stepmeter)
  install(TARGETS stepmeter_preload DESTINATION ${folder})
endif()
