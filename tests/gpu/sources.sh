# shellcheck shell=bash
# What tests/gpu/run compiles. It does without CMake, which a borrowed machine may lack.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck disable=SC2034  # For the scripts that read this one.
flags=(-std=c++17 "-I$root/include" "-I$root/tools/cli" "-I$root/tools/preload" "-I$root/tests" -I.)

# Moves into a temporary folder, and writes the sources there.
write_sources() {
  local folder
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  cd "$work" || exit
  cp "$root/tests/gpu/launch.cu" .
  printf '#include "%s"\n' "$root"/tests/gpu/*.cpp >checks.cpp
  echo '#include <stepmeter/implementation.hpp>' >runtime.cpp
  for folder in "$root"/tools/cli/*/; do
    printf '#include "%s"\n' "$folder"*.cpp >"command_$(basename "$folder").cpp"
  done
  printf '#include "%s"\n' "$root"/tools/cli/*.cpp >command_main.cpp
  mkdir report
  cp "$root/tools/cli/report/page_files.hpp.in" report/page_files.hpp # No report is drawn.
}
