// The report in Chromium, with no network.
#include "support/mpi.hpp"
#include "support/nights.hpp"
#include "support/nsys.hpp"

using namespace test;

namespace {

bool lacks_chromium() {
  return missing(!on_path("chromium").empty() && run_offline({"true"}).code == 0,
                 "Chromium and a network namespace");
}

/// Opens the page in a frame as wide as a phone. `script` sees it as `page`, and returns the
/// result.
std::string in_chromium(const std::string& page, bool with_scripts, const std::string& script) {
  const Folder folder;
  folder.write("report.html", page);
  folder.write(
      "probe.html",
      "<script>function probe(page) {" + script + "}</script>" +
          R"(<iframe src="report.html" width="390" height="800" sandbox="allow-same-origin)" +
          (with_scripts ? " allow-scripts" : "") +
          R"html(" onload="document.title = probe(this.contentDocument)"></iframe>)html");
  // run_offline makes it root in a namespace of its own, where Chromium's sandbox cannot start.
  const Outcome outcome = run_offline(
      {"chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
       "--allow-file-access-from-files", "--user-data-dir=" + folder / "profile", "--dump-dom",
       "file://" + folder / "probe.html"});
  const std::size_t begin = outcome.out.find("<title>");
  REQUIRE_MESSAGE(begin != std::string::npos, "the script failed, or Chromium did");
  return outcome.out.substr(begin + 7, outcome.out.find("</title>") - begin - 7);
}

/// Returns "fits", or the text that is cut off or runs into another.
constexpr const char* what_is_cut = R"(
  page.querySelectorAll('details').forEach(each => each.open = true);
  const width = page.documentElement.clientWidth;
  const cut = [...page.querySelectorAll('td, th, p, li, h1, h2, h3, text, figure')].filter(each => {
    const box = each.getBoundingClientRect();
    const next = each.matches('.axis') && each.nextElementSibling?.matches('.axis') &&
                 each.nextElementSibling.getBoundingClientRect();
    const meets_next = next && next.top == box.top && next.left < box.right;
    const left = each.matches('.axis') ? each.closest('svg').getBoundingClientRect().left : 0;
    return box.width > 0 && (box.left < left - 1 || box.right > width + 1 || meets_next);
  });
  if (page.documentElement.scrollWidth > width) return 'the page is too wide';
  return cut.length ? cut.map(each => each.textContent) : 'fits';)";

}  // namespace

TEST_CASE("with scripts blocked, names stay text and the page fits a phone") {
  if (lacks_chromium()) return;
  const Folder folder;
  const std::string name = "</title><img src=x>\"'" + std::string(80, 'w');
  const std::string log = read_file(source_path("tests/data/format_1.jsonl"));
  const std::string page =
      page_of({folder.write("log", replaced(replaced(log, "\"resnet\"", Json(name).dump()),
                                            "\"backward\"", Json(name).dump()))});
  CHECK(in_chromium(page, false,
                    "return [page.images.length, page.querySelector('h2').textContent.length]") ==
        "0," + std::to_string(name.size()));
  CHECK(in_chromium(page, false, what_is_cut) == "fits");
}

TEST_CASE("an overview with histories fits a phone, and its links lead to the names' parts") {
  if (lacks_chromium()) return;
  const Folder folder;
  Nights{"bert_base_seqlen128_bs32_fp16_DP_N1C8", 20}.write(folder);
  const std::string page = page_of({Nights{"resnet", 20, slower_from(18)}.write(folder)});
  CHECK(in_chromium(page, true, what_is_cut) == "fits");
  CHECK(in_chromium(page, false, R"(
    return [...page.querySelectorAll('.overview a')].map(link =>
      page.querySelector(link.hash + ' h2').textContent == link.textContent);)") == "true,true");
}

TEST_CASE("nothing is cut at any width, wherever a long run has its dip" * takes_long()) {
  if (lacks_chromium()) return;
  Strings logs{attempt_at(1, 1000, 0).killed_log(), attempt_at(901, 1500, 5000).killed_log(),
               attempt_at(1401, 2000, 9000).log()};
  for (const int dip : {240, 300, 490, 520, 740, 780}) {
    MadeUpRun run = attempt_at(100'000'001, 100'001'000, 0);
    run.name = "dip" + std::to_string(dip);
    run.step_time = 100us;
    run.before_step = [dip](Rig& rig, int step) { rig.wait(step % 1000 == dip ? 1ms : 0ms); };
    logs.push_back(run.log());
  }
  for (const double loss : {-1.0021e-7, 1.0021e-5, 123'456.0, 1.0021e17}) {
    MadeUpRun run;
    run.name = "loss" + std::to_string(logs.size());
    run.step_time = loss > 1 ? 1000s : 120ns;
    run.loss_at = [loss](int step) { return loss * (1 + step * 1e-5); };
    logs.push_back(run.log());
  }
  const Folder folder;
  CHECK(in_chromium(page_of({write_logs(folder, "logs", logs)}), true,
                    std::string("const cut = () => {") + what_is_cut + R"(};
    for (let width = 360; width <= 1280; width += 10) {
      document.querySelector('iframe').width = width;
      if (cut() != 'fits') return width + ': ' + cut();
    }
    return 'fits';)") == "fits");
}

TEST_CASE("a plot's values can be read by key, by pointer, and with scripts blocked") {
  if (lacks_chromium()) return;
  const Folder folder;
  const std::string page = page_of({Nights{"train", 10, slower_from(6)}.write(folder)});
  const std::string read = in_chromium(page, true, R"(
    const plot = page.querySelector('.plot'), box = plot.getBoundingClientRect();
    return [new KeyboardEvent('keydown', {key: 'End'}), new KeyboardEvent('keydown', {key: 'ArrowLeft'}),
            new PointerEvent('pointerdown', {pointerType: 'touch', clientX: box.left})].map(event => {
      plot.dispatchEvent(event);
      return plot.nextElementSibling.textContent.replace(/ \(.*\)/, '');
    }).join('|');)");
  CHECK(read == "c10: 2560 samples/s|c9: 2560 samples/s|c1: 3200 samples/s");
  CHECK(in_chromium(page, false, R"(
    return [page.querySelectorAll('output').length,
            page.querySelector('.values').querySelectorAll('li').length];)") == "0,10");
}

TEST_CASE("the page of a real MPI job shows each rank, and fits a phone") {
  if (lacks_chromium() ||
      missing(!program("mpi_mnist").empty() && !on_path("mpirun").empty(), "Open MPI"))
    return;
  const Folder folder;
  const Outcome outcome =
      mpirun(3, {program("mpi_mnist"), "--data", folder.path(), "--hidden", "8"},
             {{"STEPMETER_LOG", folder / "%r.jsonl"},
              {"STEPMETER_MAX_STEPS", "40"},
              {"OMP_NUM_THREADS", "1"}});
  REQUIRE_MESSAGE(outcome.code == 0, outcome.err);
  const std::string page = page_of({folder.path()});
  for (const char* part : {"rank 0 on ", "rank 1 on ", "rank 2 on "}) CHECK_HAS(page, part);
  CHECK(in_chromium(page, true, what_is_cut) == "fits");
}
