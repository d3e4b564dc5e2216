// Runs the tests in a known environment. Exits 77 if one was skipped and none failed.
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <iostream>
#include <string>
#include <vector>

#include "support/skip.hpp"

namespace {

int skipped_tests = 0;
int started_tests = 0;
const char* own_path = "";

struct Silent : doctest::IReporter {
  explicit Silent(const doctest::ContextOptions& /*options*/) {}
  void test_case_start(const doctest::TestCaseData& /*test*/) override {}
  void report_query(const doctest::QueryData& /*query*/) override {}
  void test_run_start() override {}
  void test_run_end(const doctest::TestRunStats& /*stats*/) override {}
  void test_case_reenter(const doctest::TestCaseData& /*test*/) override {}
  void test_case_end(const doctest::CurrentTestCaseStats& /*stats*/) override {}
  void test_case_exception(const doctest::TestCaseException& /*error*/) override {}
  void subcase_start(const doctest::SubcaseSignature& /*subcase*/) override {}
  void subcase_end() override {}
  void log_assert(const doctest::AssertData& /*data*/) override {}
  void log_message(const doctest::MessageData& /*message*/) override {}
  void test_case_skipped(const doctest::TestCaseData& /*test*/) override {}
};

struct Counter : Silent {
  using Silent::Silent;
  void test_case_start(const doctest::TestCaseData& /*test*/) override { ++started_tests; }
  void report_query(const doctest::QueryData& /*query*/) override { ++started_tests; }
};

/// Lists the cases as CTest's entries, each named after its file and its title.
struct CtestEntries : Silent {
  using Silent::Silent;
  void report_query(const doctest::QueryData& query) override {
    const std::filesystem::path program = std::filesystem::absolute(own_path);
    for (unsigned at = 0; at < query.num_data; ++at) {
      const std::string file = query.data[at]->m_file.c_str();
      const std::size_t begin = file.rfind("/tests/") + std::strlen("/tests/");
      std::string name =
          file.substr(begin, file.rfind("_test.cpp") - begin) + ": " + query.data[at]->m_name;
      std::replace(name.begin(), name.end(), ';', ',');
      std::cout << "add_test([==[" << name << "]==] " << program << " --first=" << at + 1
                << " --last=" << at + 1 << ")\nset_tests_properties([==[" << name
                << "]==] PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600 LABELS \""
                << query.data[at]->m_test_suite << '"'
                << (query.data[at]->m_test_suite == std::string("timed") ? " RUN_SERIAL ON" : "")
                << ")\n";
    }
  }
};

DOCTEST_REGISTER_LISTENER("counter", 1, Counter);
DOCTEST_REGISTER_REPORTER("ctest", 1, CtestEntries);

void forget_settings() {
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    names.push_back(text.substr(0, text.find('=')));
  }
  for (const std::string& name : names) {
    if (name.rfind("STEPMETER_TEST_", 0) == 0 || name == "STEPMETER_LOG_CORPUS") continue;
    for (const char* prefix :
         {"STEPMETER_", "RANK", "PADDLE_", "OMPI_", "PMI_", "SLURM_", "OMP_", "MKL_"}) {
      if (name.rfind(prefix, 0) == 0) unsetenv(name.c_str());
    }
  }
}

}  // namespace

bool test::missing(bool present, const std::string& what) {
  if (present) return false;
  if (std::getenv("STEPMETER_TEST_NO_SKIPS") != nullptr) FAIL_CHECK("this test needs " << what);
  skip(what);
  return true;
}

void test::skip(const std::string& what) {
  std::cout << "SKIPPED: a test needs " << what << '\n';
  ++skipped_tests;
}

int main(int argc, char** argv) {
  own_path = argv[0];
  forget_settings();
  setenv("NVTX_INJECTION64_PATH", NVTX_INJECTION, 1);
  const int failed = doctest::Context(argc, argv).run();
  if (failed != 0 || started_tests == 0) return 1;
  return skipped_tests > 0 ? 77 : 0;
}
