#include <stepmeter/diagnosis/diagnose.hpp>
#include <stepmeter/system/system_probe.hpp>

#include <stepmeter/log/speed_variables.hpp>

#include "support/process.hpp"

using namespace test;
namespace detail = stepmeter::detail;

namespace {

stepmeter::Run run_with(const Strings& libraries, const Variables& variables = {}) {
  stepmeter::Run run;
  run.options.device = "cpu";
  run.context.usable_cpus = 4;
  run.context.allowed_cpus = 4;
  run.context.environment = {variables.begin(), variables.end()};
  detail::set_libraries(run.context, libraries);
  return run;
}

std::string ids_for(const stepmeter::Run& run, const stepmeter::Resources& used) {
  stepmeter::Summary summary;
  summary.resources = used;
  detail::diagnose(run, {}, summary);
  std::string ids;
  for (const stepmeter::Finding& finding : summary.findings) ids += finding.id + ' ';
  return ids;
}

std::string text_for(const stepmeter::Run& run, const stepmeter::Resources& used) {
  stepmeter::Summary summary;
  summary.resources = used;
  detail::diagnose(run, {}, summary);
  std::string text;
  for (const stepmeter::Finding& finding : summary.findings)
    text += finding.id + ": " + finding.message + '\n';
  return text;
}

std::string hint_for(const stepmeter::Run& run) {
  detail::Findings findings;
  detail::check_unset_threads(findings, run);
  std::vector<stepmeter::Finding> hints;
  findings.move_to(hints, run);
  return hints.empty() ? "" : hints[0].message;
}

/// In one second, so many busy threads ran and waited for so many seconds.
stepmeter::Resources with_threads(std::int64_t threads, double ran, double waited) {
  stepmeter::Resources used;
  used.period_ns = 1'000'000'000;
  used.cpu_ns = std::llround(ran * 1e9);
  used.cpu_wait_ns = std::llround(waited * 1e9);
  used.threads = used.active_threads = used.busy_threads = threads;
  return used;
}

}  // namespace

TEST_CASE("unset threads get a hint on a CPU, or where ranks share a host") {
  CHECK(hint_for(run_with({})).empty());
  CHECK(hint_for(run_with({"/lib/libmkl_rt.so.2"}, {{"MKL_NUM_THREADS", "2"}})).empty());
  stepmeter::Run run = run_with({"/lib/libgomp-a34b.so.1"});
  CHECK(!hint_for(run).empty());
  run.options.device = "cuda";
  CHECK(hint_for(run).empty());
  run.context.local_ranks = 2;
  CHECK(!hint_for(run).empty());

  run = run_with({"/lib/libtensorflow_cc.so.2"},
                 {{"OMP_NUM_THREADS", "3"}, {"TF_INTRA_OP_PARALLELISM_THREADS", "3"}});
  CHECK_HAS(hint_for(run), "without TF_NUM_INTEROP_THREADS,");
  run.context.environment["TF_INTER_OP_PARALLELISM_THREADS"] = "1";
  CHECK(hint_for(run).empty());
}

TEST_CASE("TensorFlow's own thread variables are logged, and need no others") {
  const Variables own{{"TF_NUM_INTRAOP_THREADS", "4"}, {"TF_NUM_INTEROP_THREADS", "1"}};
  CHECK(hint_for(run_with({"/lib/libtensorflow_cc.so.2"}, own)).empty());
  CHECK(detail::speed_variables({own.begin(), own.end()}).size() == 2);
}

TEST_CASE("a variable that only begins like a setting is not logged") {
  const Outcome outcome =
      run({program("made_up_trainer"), "--exact", "1"}, {{"STEPMETER_LOG", "-"},
                                                         {"MKL_LICENSE_KEY", "secret"},
                                                         {"OMP_API_TOKEN", "secret"},
                                                         {"MKL_CBWR", "AVX2"}});
  CHECK_HAS(outcome.out, R"("MKL_CBWR":"AVX2")");
  CHECK_LACKS(outcome.out, "secret");
}

TEST_CASE("advice names the variable that this build of OpenBLAS obeys") {
  const auto advice = [](const Strings& libraries, const char* threading) {
    stepmeter::Run run =
        run_with(libraries, {{"OMP_NUM_THREADS", "8"}, {"OPENBLAS_NUM_THREADS", "8"}});
    run.context.openblas_threading = threading;
    return text_for(run, with_threads(8, 4, 4));
  };
  const Strings with_openmp{"/lib/libopenblasp.so", "/lib/libgomp.so.1"};
  CHECK_HAS(advice({with_openmp[0]}, "pthread"), "Try OPENBLAS_NUM_THREADS=4,");
  CHECK_HAS(advice(with_openmp, "pthread"), "Try OMP_NUM_THREADS=4 OPENBLAS_NUM_THREADS=4,");
  CHECK_HAS(advice(with_openmp, "openmp"), "Try OMP_NUM_THREADS=4,");
  const auto ignored =
      run_with({"/lib/openblas-openmp/libblas.so.3"}, {{"OPENBLAS_NUM_THREADS", "2"}});
  CHECK_HAS(hint_for(ignored), "without OMP_NUM_THREADS,");
}

TEST_CASE("advice is never a value that is set already, nor a sweep that cannot reach the pool") {
  for (const char* size : {"1", "4"}) {
    const auto run = run_with({"/lib/libgomp.so.1"}, {{"OMP_NUM_THREADS", size}});
    CHECK_HAS(text_for(run, with_threads(8, 4, 4)), "start fewer of the program's own");
  }
  const auto tensorflow = run_with({"/lib/libtensorflow_cc.so.2"});
  for (const std::string& advice :
       {hint_for(tensorflow), text_for(tensorflow, with_threads(8, 4, 4))})
    CHECK_HAS(advice, "sweep --env TF_NUM_INTRAOP_THREADS=1,4 --");
}

TEST_CASE("lost CPU time is blamed on the threads, the quota or other work") {
  stepmeter::Resources used;
  used.period_ns = 10'000'000'000;
  used.cpu_ns = 6'000'000'000;
  used.threads = 40;
  used.active_threads = used.busy_threads = 1;
  const stepmeter::Run run = run_with({"/lib/libomp.so"});
  CHECK(ids_for(run, used).empty());
  used.cpu_wait_ns = 4'000'000'000;
  CHECK(ids_for(run, used) == "cpu_contended ");
  used.throttled_ns = 3'000'000'000;
  CHECK(ids_for(run, used) == "cpu_throttled ");
  used.throttled_ns = 0;
  used.busy_threads = 9;
  CHECK(ids_for(run, used) == "cpu_contended ");
  used.cpu_ns = 39'000'000'000;
  CHECK(ids_for(run, used) == "threads_oversubscribed ");
}

TEST_CASE("a variable that the program overrides raises no alarm") {
  stepmeter::Resources used;
  used.threads = used.active_threads = 2;
  CHECK(ids_for(run_with({"/lib/libgomp.so.1"}, {{"OMP_NUM_THREADS", "64"}}), used).empty());
  CHECK(ids_for(run_with({"/lib/libgomp.so.1", "/lib/libomptarget.so"}), used).empty());
}

TEST_CASE("threads that a launcher has bound get advice on the binding") {
  stepmeter::Run run = run_with({"/lib/libgomp.so.1"}, {{"OMP_NUM_THREADS", "2"}});
  run.context.usable_cpus = 1;
  run.context.allowed_cpus = 1;
  run.context.unbound_cpus = 2;
  run.context.launcher = "openmpi";
  CHECK(text_for(run, with_threads(2, 1, 1)) ==
        "threads_oversubscribed: 2 compute threads share 1 usable CPU. The process is bound to "
        "1 of the 2 CPUs that it could have. Start it with 'mpirun --bind-to none'\n");
  run.context.environment["OMP_NUM_THREADS"] = "1";
  CHECK(text_for(run, with_threads(1, 1, 0)).empty());
  stepmeter::Resources with_loader = with_threads(2, 1, 0.4);
  with_loader.busy_threads = 1;
  CHECK_HAS(text_for(run, with_loader), "--bind-to none");
  run.context.environment.clear();
  CHECK_HAS(text_for(run, with_threads(1, 1, 0)), "--bind-to none");
  run.context.launcher.reset();
  CHECK(text_for(run, with_threads(1, 1, 0)).empty());
  CHECK_HAS(text_for(run, with_threads(2, 1, 1)), "taskset");
}

TEST_CASE(
    "a trainer that shares all its CPUs with another is told how many threads it has room for") {
  const std::string text = text_for(run_with({"/lib/libgomp.so.1"}), with_threads(4, 2, 2));
  CHECK(text.rfind("cpu_contended: ", 0) == 0);
  CHECK_HAS(text, "try OMP_NUM_THREADS=2\n");
}
