// Other programs' text logs: each line is read rightly, or refused with the cause.
#include "cli/text_log/read_text.hpp"
#include "support/made_up_jobs.hpp"

using namespace test;

namespace {

/// Six lines, with `#` counting them.
std::string six_lines(const std::string& line) {
  std::string text;
  for (int number = 1; number <= 6; ++number)
    text += replaced(line, "#", std::to_string(number)) + '\n';
  return text;
}

/// At 3200 samples a second.
std::string own_text() {
  const auto train = [] {
    Rig rig;
    rig.options.text = "stdout";
    rig.options.warmup_steps = 10;
    rig.open();
    rig.steps(60, 32, 10ms);
  };
  return in_child(train).out;
}

}  // namespace

TEST_CASE("a unit of time makes the number a time, and a divided one a rate") {
  struct Case {
    const char* line;
    Strings flags;
    double rate;
    Json unit;
  };
  for (const Case& each : std::vector<Case>{
           {"it # step_time: 200 ms", {"--keyword", "step_time:"}, 5, "steps"},
           {"it # step_time: 0.2s, lr 1", {"--keyword", "step_time:"}, 5, "steps"},
           {"it # step_ms=200", {"--keyword", "step_ms="}, 5, "steps"},
           {"it # time (ms): 200", {"--keyword", "time"}, 5, "steps"},
           {"it # sec/step: 0.2", {"--keyword", "sec/step:"}, 5, "steps"},
           {"it # speed: 200 ms/step", {"--keyword", "speed:"}, 5, "steps"},
           {"it # time: 200", {"--keyword", "time:", "--time-unit", "ms"}, 5, "steps"},
           {"it # samples per second: 200", {"--keyword", "samples per second:"}, 200, "samples"},
           {"it # tok/sec=9000 upd/sec=3.0", {"--keyword", "tok/sec="}, 9000, "tok"},
           {"step # loss 2.1 tok/s 5000", {"--keyword", "tok/s"}, 5000, "tok"},
           {"update #: 5000 tok/s #0 sec", {"--unit", "tok/s"}, 5000, "tok"},
           {"step # ips : 100 images/s", {"--keyword", "ips"}, 100, "images"},
           {"step # ips=100 images/s", {"--keyword", "ips"}, 100, "images"}}) {
    const std::string line = each.line;
    CAPTURE(line);
    const Json job = text_run(six_lines(line), each.flags);
    CHECK(job.at("ips").get<double>() == about(each.rate));
    CHECK(job.at("unit") == each.unit);
  }
}

TEST_CASE("a doubled step time is a regression") {
  const Folder folder;
  CHECK(command({"compare", folder.write("base", six_lines("step_time: 200 ms")),
                 folder.write("new", six_lines("step_time: 0.4 s")), "--keyword", "step_time:"})
            .code == 1);
}

TEST_CASE("a number that could be read in two ways is refused with the flag that settles it") {
  const Outcome time = read_text(six_lines("iter # time: 0.5"), {"--keyword", "time:"});
  CHECK(time.code == 2);
  CHECK_HAS(time.err, "--time-unit");
  const Outcome side = read_text(six_lines("update #: 5000 tok/s #0 sec"), {"--keyword", "tok/s"});
  CHECK(side.code == 2);
  CHECK_HAS(side.err, "--unit");
}

TEST_CASE("a progress bar's s/it is its it/s upside down") {
  const std::string bar = "[2.00it/s]\n[2.00it/s]\n[2.00it/s]\n[4.00s/it]\n";
  CHECK(text_run(bar, {"--unit", "it/s"}).at("ips").get<double>() == about(2 / 4.5));
}

TEST_CASE("a loss that is not finite is seen in any spelling") {
  const std::string healthy = six_lines("step # ips: 100");
  for (const std::string pair : {"loss=nan", "loss: NaN", "loss = -inf", "\"loss\": NaN",
                                 "loss nan", "Loss: nan", "loss=tensor(nan)"}) {
    CAPTURE(pair);
    CHECK(text_run((healthy + pair).append(" ips: 100\n")).at("not_finite") ==
          Json::array({"loss"}));
    CHECK(text_run((pair + '\n').append(healthy)).at("not_finite") == Json::array({"loss"}));
  }
  CHECK(text_run(healthy + "train_loss=inf\n").at("not_finite") == Json::array({"train_loss"}));
  CHECK(text_run(healthy + "best loss: inf, loss_scale: inf\n").at("not_finite").empty());
}

TEST_CASE("a line that gives its samples weighs by them") {
  const Json job =
      text_run("avg_samples: 8, ips: 80\navg_samples: 32, ips: 160\n", {"--skip", "0"});
  CHECK(job.at("ips").get<double>() == about(40 / 0.3));
}

TEST_CASE("the reader's time is found under its other names") {
  for (const char* costs : {"batch_cost: 0.5 data_cost: 0.4", "time: 0.5 data_time: 0.4",
                            "step_time=500ms load_time=400ms"}) {
    const std::string text = six_lines(std::string(costs) + " ips: 32");
    CHECK(read_text(text, {"--max-reader-share", "79%"}).code == 1);
    CHECK(read_text(text, {"--max-reader-share", "81%"}).code == 0);
  }
}

TEST_CASE("wrapped at any width, our own text gives the right rate or none") {
  const Strings lines = lines_of(own_text());
  for (std::size_t width = 60; width < 150; ++width) {
    CAPTURE(width);
    std::string wrapped;
    for (const std::string& line : lines) {
      for (std::size_t at = 0; at < line.size(); at += width)
        wrapped += line.substr(at, width) + '\n';
    }
    const Outcome outcome = read_text(wrapped);
    if (outcome.code == 2) {
      CHECK_HAS(outcome.err, "wrapped");
    } else {
      CHECK(Json::parse(outcome.out).at("runs").at(0).at("ips").get<double>() == about(3200));
    }
  }
}

TEST_CASE("our own text with no closing table is incomplete") {
  const std::string text = own_text();
  CHECK(text_run(text).at("status") == "ok");
  CHECK(text_run(text.substr(0, text.find("stepmeter:"))).at("status") == "incomplete");
}

TEST_CASE("a runner's prefix that looks like evaluation is named") {
  const Outcome outcome = read_text(six_lines("[test] step # ips: 100 samples/s"));
  CHECK(outcome.code == 4);
  CHECK_HAS(outcome.out, "taken for evaluation");
}

TEST_CASE("a copy of a text log is no new run") {
  const Folder folder;
  const std::string text = six_lines("ips: 10#");
  CHECK(command({"compare", folder.write("base", text), folder.write("new", text)}).code == 4);
}

TEST_CASE("a loss of another name is kept under that name") {
  CHECK(text_run(six_lines("ips: 100 train_loss_step=nan")).at("not_finite") ==
        Json::array({"train_loss_step"}));
}

TEST_CASE("the progress bars of evaluation and loading are not training") {
  const std::string text = six_lines("Loading checkpoint shards: 25%|##| #/6 [8.00s/it]") +
                           six_lines("Epoch 0: 25%|##| #/6 [5.00it/s]") +
                           six_lines("Validation DataLoader 0: 25%|##| #/6 [20.00it/s]");
  CHECK(text_run(text, {"--unit", "it/s"}).at("ips").get<double>() == about(5));
}

TEST_CASE("a text log with a fraction of BASE's records does not pass") {
  const Folder folder;
  std::string whole;
  for (int part = 0; part < 20; ++part) whole += six_lines("ips: 100");
  CHECK(
      command({"compare", folder.write("base", whole), folder.write("new", six_lines("ips: 100"))})
          .code == 4);
}

TEST_CASE("lines of two kinds are refused with one of each, unless --lines picks one") {
  const std::string text = six_lines("Load: 0.0001 seconds\n#: 0.25 seconds, 64 images");
  const Outcome refused = read_text(text, {"--unit", "seconds"});
  CHECK(refused.code == 2);
  for (const char* part : {"Load: 0.0001", "64 images", "--lines"}) CHECK_HAS(refused.err, part);
  CHECK(text_run(text, {"--unit", "seconds", "--lines", "images"}).at("ips") == 4);
  CHECK_HAS(read_text(text, {"--unit", "seconds", "--lines", "none"}).out, "--lines asks for");
}

TEST_CASE("kinds of line that give the same rate to within 1% are one series") {
  const std::string usual = six_lines("step # ips: 100");
  CHECK(text_run(usual + "saved, step 7 ips: 96\n").at("records") == 7);
  CHECK(read_text(usual + "saved, step 7 ips: 90\n").code == 2);
  CHECK(text_run("compiling, ips: 1\n" + usual).at("ips").get<double>() == about(100));
}

TEST_CASE("dates and durations make no other kind of line, and --lines may keep several kinds") {
  const std::string text =
      six_lines("Mon Jan 31 eta: 2 days, 1h ips: 100") + six_lines("Tue Feb 1 eta: 5m ips: 150");
  CHECK(text_run(text, {"--skip", "0"}).at("ips").get<double>() == about(120));
  const std::string marked = six_lines("step # ips: 100") + six_lines("step # (best) ips: 150");
  CHECK(read_text(marked).code == 2);
  CHECK(text_run(marked, {"--skip", "0", "--lines", "step"}).at("ips").get<double>() == about(120));
}

TEST_CASE("untitled progress bars with different totals are different series") {
  const std::string text = six_lines("10%|x| #/60 [00:01<00:02, 1.50it/s]") +
                           six_lines("10%|x| #/10 [00:01<00:02, 9.00it/s]");
  CHECK(read_text(text, {"--unit", "it/s"}).code == 2);
  CHECK(text_run(text, {"--unit", "it/s", "--lines", "/60"}).at("ips").get<double>() == about(1.5));
}
