# Finds a dependency: an existing target, else an installed package, else a pinned fetch.

# For each package: its oldest usable version, then the archive, its SHA-256 and its header folder.
set(stepmeter_pin_fmt 9
  https://github.com/fmtlib/fmt/archive/refs/tags/11.2.0.tar.gz
  bc23066d87ab3168f27cef3e97d545fa63314f5c79df5ea444d41d56f962c6af include)
set(stepmeter_pin_nlohmann_json 3.11
  https://github.com/nlohmann/json/releases/download/v3.11.3/json.tar.xz
  d6c65aca6b1ed68e7a182f4757257b107ae403032760ed6ef121c9d55e81757d include)
set(stepmeter_pin_doctest 2.4
  https://github.com/doctest/doctest/archive/refs/tags/v2.4.11.tar.gz
  632ed2c05a7f53fa961381497bf8069093f0d6628c5f26286161fbd32a560186 .)
set(stepmeter_pin_CLI11 2.1
  https://github.com/CLIUtils/CLI11/archive/refs/tags/v2.4.2.tar.gz
  f2d893a65c3b1324c50d4e682c0cdc021dd0477ae2c048544f39eed6654b699a include)
set(stepmeter_pin_boost_math 1.74
  https://github.com/boostorg/math/archive/refs/tags/boost-1.87.0.tar.gz
  33bc8bebff5e0f929397b84b52afbe9d0202d7b4ca68dc6516b08acba5edf023 include)
set(stepmeter_pin_boost_crc 1.74
  https://github.com/boostorg/crc/archive/refs/tags/boost-1.87.0.tar.gz
  3f2ff6fa4c00b3e1fb807f7269eb9d6e22c5898af3ea7f6d03470025e733e7a9 include)
set(stepmeter_pin_protozero 1.7
  https://github.com/mapbox/protozero/archive/refs/tags/v1.8.1.tar.gz
  6c7a896f1dc08435e8cd4f3780ff688cd0bfce6890599b755f6f3cb36398dc25 include)
set(stepmeter_pin_simdjson 3
  https://github.com/simdjson/simdjson/archive/refs/tags/v3.12.2.tar.gz
  8ac7c97073d5079f54ad66d04381ec75e1169c2e20bfe9b6500bc81304da3faf singleheader)

macro(stepmeter_return_existing package)
  foreach(target ${ARGN})
    if(TARGET ${target})
      set(stepmeter_${package} ${target} PARENT_SCOPE)
      return()
    endif()
  endforeach()
endmacro()

# Sets stepmeter_<package> to the first of the given targets that can be had. After a fetch it also
# sets stepmeter_<package>_fetched to the header folder.
function(stepmeter_require package)
  list(POP_FRONT stepmeter_pin_${package} version url sha256 headers)
  stepmeter_return_existing(${package} ${ARGN})
  # The version is checked here, as some packages, such as simdjson, answer only to their own minor one.
  find_package(${package} CONFIG QUIET)
  if(${package}_VERSION VERSION_GREATER_EQUAL version)
    stepmeter_return_existing(${package} ${ARGN})
  endif()
  if(NOT STEPMETER_FETCH)
    message(FATAL_ERROR "stepmeter needs ${package} ${version} or later. Install it, add its prefix "
      "to CMAKE_PREFIX_PATH, or allow a download with -DSTEPMETER_FETCH=ON.")
  endif()

  # Only the headers are used. The package's own build would add targets and install rules to the
  # user's project, so SOURCE_SUBDIR points away from it.
  message(STATUS "stepmeter: ${package} was not found; fetching ${url}")
  include(FetchContent)
  FetchContent_Declare(stepmeter_${package} URL ${url} URL_HASH SHA256=${sha256} SOURCE_SUBDIR none)
  FetchContent_MakeAvailable(stepmeter_${package})
  string(TOLOWER stepmeter_${package} name)
  set(folder ${${name}_SOURCE_DIR}/${headers})
  add_library(stepmeter::${package} INTERFACE IMPORTED GLOBAL)
  target_include_directories(stepmeter::${package} INTERFACE ${folder})
  set(stepmeter_${package} stepmeter::${package} PARENT_SCOPE)
  set(stepmeter_${package}_fetched ${folder} PARENT_SCOPE)
endfunction()
