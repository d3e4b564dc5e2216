# shellcheck shell=bash
# Shared by the scripts in this folder: where things are, and how a build is configured.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
packages=${XDG_CACHE_HOME:-$HOME/.cache}/stepmeter

# Makes what tools/install took from conda-forge visible to CMake and the tests.
use_packages() {
  local folder
  for folder in "$packages"/nsys/nsight-compute-*/host/target-linux-x64 "$packages/nvcc/bin" "$packages/zig/bin" "$packages/actionlint/bin" /usr/sbin; do
    if [ -d "$folder" ]; then PATH=$PATH:$folder; fi
  done
  export STEPMETER_TEST_TENSORBOARD=$packages/tensorboard/bin/tensorboard
  export STEPMETER_TEST_MKL=$packages/mkl/lib STEPMETER_TEST_FMT=$packages/peers/include
  export STEPMETER_TEST_SIMDJSON=$packages/simdjson STEPMETER_TEST_TORCH=$packages/libtorch/include
  for folder in "$packages"/{nvtx,nvcc}/targets/x86_64-linux/include; do
    if [ -d "$folder" ]; then export CMAKE_INCLUDE_PATH=$folder${CMAKE_INCLUDE_PATH:+:$CMAKE_INCLUDE_PATH}; fi
  done
}

# Keeps what is compiled, for all build folders at the top of a checkout. They need the same flags.
use_compiler_cache() {
  export STEPMETER_WERROR=ON
  command -v ccache >/dev/null || return 0
  export CMAKE_C_COMPILER_LAUNCHER=ccache CMAKE_CXX_COMPILER_LAUNCHER=ccache
  export CCACHE_DIR=$packages/ccache CCACHE_BASEDIR=$root CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_ctime,include_file_mtime
}

# configure FOLDER [CMAKE ARGUMENT...]
configure() {
  local folder=$1
  shift
  use_packages
  cmake -S "$root" -B "$folder" -G Ninja --log-level=WARNING -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "$@" >/dev/null
}
