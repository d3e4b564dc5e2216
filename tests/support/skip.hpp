// How a test says that it was skipped.
#pragma once

#include <doctest/doctest.h>

#include <string>

namespace test {

/// Use as `if (missing(found, "nsys")) return;`. With STEPMETER_TEST_NO_SKIPS set, a skip fails.
bool missing(bool present, const std::string& what);

/// For what no installer can provide, such as a GPU: always a skip.
void skip(const std::string& what);

/// For a test of eight seconds or more, which plain `tools/test` leaves out.
inline doctest::test_suite takes_long() { return {"long"}; }

/// For a test that holds a time of the real clock to a bound. It runs alone.
inline doctest::test_suite times_something() { return {"timed"}; }

}  // namespace test
