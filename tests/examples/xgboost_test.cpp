#include "support/process.hpp"

using namespace test;

TEST_CASE("XGBoost learns Fashion-MNIST, metered from C") {
  if (missing(!program("xgboost_mnist").empty(), "XGBoost and zlib")) return;
  const Outcome outcome = run({program("xgboost_mnist"), "6", "1000"},
                              {{"STEPMETER_LOG", "-"}, {"OMP_NUM_THREADS", "1"}});
  if (missing(occurrences(outcome.err, "cannot read") == 0, "the Fashion-MNIST files")) return;
  REQUIRE_MESSAGE(outcome.code == 0, outcome.err);
  const Json summary = records_of(outcome.out, "summary").at(0);
  CHECK(summary.at("status") == "ok");
  CHECK(summary.at("samples") == 4 * 1000);
  CHECK(summary.at("pauses").at("eval").at("metrics").at("accuracy") >= 0.7);
  CHECK(records_of(outcome.out, "interval").at(1).at("time_left_ns") > 0);
}
