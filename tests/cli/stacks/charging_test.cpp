// Which function a sample is charged to.
#include "stacks/charging.hpp"

#include "cli/stacks/made_up_stacks.hpp"
#include "stacks/machine_code.hpp"
#include "support/process.hpp"

namespace {

namespace cli = stepmeter::cli;

/// The row of the first stack, which has that share of the time.
std::string row_at(double share, const std::string& path) {
  cli::StackSamples samples;
  samples.times[{&test::stack_of(path), "step"}].seconds = share;
  samples.times[{&test::stack_of("main;other"), "step"}].seconds = 1 - share;
  const cli::Charge charge = cli::Charging({&samples}).of(test::stack_of(path));
  return cli::with_callee(charge.name, charge.callee);
}

}  // namespace

TEST_CASE("a library's functions are named only under a call that has most of the time") {
  const std::string path = "main;fit;lib:Update;lib:Predict;rt:GOMP_parallel;rt:spin";
  CHECK(row_at(0.4, path) == "fit → Update");
  CHECK(row_at(0.6, path) == "Predict → GOMP_parallel");
  CHECK(row_at(0.9, "main;project;rt:cblas_sgemm;rt:inner_thread") == "project → cblas_sgemm");
}

TEST_CASE(
    "time in a library's function with no name is that of its caller, not of a runtime between") {
  CHECK(row_at(0.9, "main;lib:Update;lib:Predict;rt:GOMP_parallel;lib:") == "Predict");
}

TEST_CASE("a thread with none of the user's code is charged to a library, or else to a file") {
  CHECK(row_at(0.1, "rt:start_thread;lib:Build;rt:memcpy") == "Build → memcpy");
  CHECK(row_at(0.1, "rt:start_thread;rt:inner_thread") == "file.so → inner_thread");
}

TEST_CASE("a call through a pointer is told from one to a fixed place") {
  using namespace std::string_literals;
  CHECK(cli::ends_with_indirect_call("\x90\x90\xff\xd0"));  // call *%rax
  CHECK(cli::ends_with_call("\x90\x90\xe8\x10\x00\x00\x00"s));
  CHECK_FALSE(cli::ends_with_indirect_call("\x90\x90\xe8\x10\x00\x00\x00"s));
  CHECK_FALSE(cli::ends_with_call("\x90\x90\xff\xe0"));  // jmp *%rax
}

TEST_CASE("a prologue tells the size of a frame, if that is fixed") {
  using namespace std::string_literals;
  // push %rbp; mov %rsp, %rbp; push %rbx
  const auto locals = [](const std::string& rest) {
    return cli::bytes_of_locals("\x55\x48\x89\xe5\x53" + rest + std::string(8, '\x90'));
  };
  const std::string page = "\x48\x81\xec\x00\x10\x00\x00\x48\x83\x0c\x24\x00"s;
  CHECK(locals("") == 0U);
  CHECK(locals("\x48\x83\xec\x28") == 40U);
  CHECK(locals("\x48\x83\xc4\x80") == 128U);
  CHECK(locals(page + page + "\x48\x81\xec\x08\x01\x00\x00"s) == 2 * 4096U + 264);
  CHECK_FALSE(locals("\x48\x83\xe4\xe0\x48\x83\xec\x20"));
}
