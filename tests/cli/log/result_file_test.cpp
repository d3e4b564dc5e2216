// An output is replaced whole or not at all, and never a file that the command was given.
#include <filesystem>

#include "support/made_up_jobs.hpp"

using namespace test;

namespace {

/// A folder with a `log`, in which scripts run. In them, `stepmeter` is the command.
struct Workplace : Folder {
  Workplace() { write("log", MadeUpRun().log()); }

  [[nodiscard]] Outcome shell(const std::string& script, Strings before = {}) const {
    before.insert(before.end(),
                  {"bash", "-c", R"(cd "$1" && PATH=${0%/*}:$PWD/bin:$PATH || exit; )" + script,
                   program("stepmeter"), path()});
    return run(before);
  }

  /// `disk` is a file system of 256 KiB, which `fill` fills up.
  [[nodiscard]] Outcome with_small_disk(const std::string& script) const {
    return shell(R"(mkdir -p disk && mount -t tmpfs -o size=256k none disk || exit
                    fill() { cat /dev/zero >>disk/filler 2>/dev/null; }; )" +
                     script,
                 {"unshare", "--mount", "--map-root-user"});
  }
};

bool lacks_namespaces() {
  return missing(run({"unshare", "--mount", "--map-root-user", "true"}).code == 0,
                 "a mount namespace");
}

}  // namespace

TEST_CASE("on a full disk the old file stays, and no other is left") {
  if (lacks_namespaces()) return;
  const Workplace place;
  for (const std::string writes :
       {"report log -o", "export --format csv log -o", "export --format intervals log -o",
        "compare log log --junit", "tipc --filename log --skip_steps 0 --speed_log_file",
        "watch log --once --prometheus"}) {
    // The disk is full to the last block, and an empty file has none to give back.
    const Outcome outcome =
        place.with_small_disk("touch disk/out; fill; stepmeter " + writes +
                              " disk/new >/dev/null; echo $? disk/*; ls -A disk");
    CHECK_HAS(outcome.err, "cannot write 'disk/new': No space left on device");
    CHECK(outcome.out == "2 disk/filler disk/out\nfiller\nout\n");
  }
  for (const std::string other_name : {":", "ln disk/out disk/link", "ln -s out disk/link"}) {
    const Outcome outcome = place.with_small_disk(
        "echo old >disk/out; " + other_name +
        "; fill; stepmeter report log -o disk/$(ls disk | sed -n 2p); echo $?; cat disk/out");
    CHECK(outcome.out == "2\nold\n");
  }
}

TEST_CASE("a file that must be written in place stays too, if the disk has no room for it") {
  if (lacks_namespaces()) return;
  const Outcome outcome = Workplace().with_small_disk(R"(
    echo old >disk/out; touch page; mount --bind disk/out page; fill
    stepmeter report log -o page; echo $?; cat page
    rm disk/filler; stepmeter report log -o page; head -c 15 disk/out)");
  CHECK(outcome.out == "2\nold\n<!DOCTYPE html>");
}

TEST_CASE("an event file that cannot grow stays whole") {
  const Workplace place;
  MadeUpRun longer;
  longer.steps = 1010;
  place.write("longer", longer.log());
  const Outcome outcome = place.shell(R"(
    head -n 3 longer >begun; stepmeter export --format tensorboard begun -o runs; cp -r runs before
    (ulimit -f 4; stepmeter export --format tensorboard longer -o runs); echo $?; diff -r before runs)");
  CHECK(outcome.out == "2\n");
}

TEST_CASE("a replaced file keeps its permissions and its other names") {
  const Outcome outcome = Workplace().shell(R"(
    umask 022; write() { stepmeter export --format csv log -o "$1"; }
    write new; echo old >private; chmod 640 private; write private; stat -c %a new private
    seq 9999 >first; ln first second; write first; cmp new second
    echo old >target; ln -s target link; write link; cmp new target
    ln -s sub/absent dangling; write dangling; cmp new sub/absent
    ls -A)");
  CHECK(outcome.err.empty());
  CHECK(outcome.out == "644\n640\ndangling\nfirst\nlink\nlog\nnew\nprivate\nsecond\nsub\ntarget\n");
}

TEST_CASE("it is the file that must be writable, not its folder") {
  if (lacks_namespaces()) return;
  const Outcome outcome = Workplace().shell(R"(
    mkdir locked; echo old | tee locked/out >kept; chmod a-w locked kept
    for out in locked/out kept; do stepmeter export --format csv log -o $out; head -c 3 $out; done
    chmod u+w locked)",
                                            {"unshare", "--user"});
  CHECK(outcome.out == "namold");
  CHECK_HAS(outcome.err, "cannot write 'kept': Permission denied");
}

TEST_CASE("devices, pipes and open descriptors are written to as they are") {
  const Outcome outcome = Workplace().shell(R"(
    write() { stepmeter export --format csv log -o "$1"; }
    write plain; write /dev/null; test -c /dev/null || echo replaced
    write /dev/stdout | cmp plain
    { echo before; write /dev/stdout; } >redirected; { echo before; cat plain; } | cmp redirected
    write >(cmp plain); wait $!
    mkfifo pipe; exec 3<>pipe; write pipe; test -p pipe && head -c 5 <&3)");
  CHECK(outcome.err.empty());
  CHECK(outcome.out == "name,");
}

TEST_CASE("no output replaces the program, or a file among its arguments") {
  const Workplace place;
  const Strings files{"bin/train", "my train.py", "x.json", "x.folded", "x.sqlite"};
  for (const std::string& name : files) place.write(name, "touch ran\n");
  REQUIRE(
      place.shell("chmod +x bin/train; ln -s bin/train link; ln x.json hard; cp /bin/sh sh").code ==
      0);
  for (const std::string line : {
           "ab --junit bin/train -- bin/train --vs bin/train",
           "ab --junit bin/train -- true --vs env train",
           "ab --junit link -- train --vs true",
           "ab --junit 'my train.py' -- sh 'my train.py' --vs true",
           "ab --junit 'my train.py' -- sh -c 'sh \"my train.py\"' --vs true",
           "ab --junit hard -- train --config=x.json --vs true",
           "ab --junit x.json -- train -cx.json --vs true",
           "ab --junit sh -- sh -c 'cd bin; ../sh train' --vs true",
           "watch --trace x.json -- sh -c 'train<x.json'",
           "watch --trace x.json -- train <x.json",
           "watch --prometheus link -- train",
           "watch --tensorboard bin/train -- train",
           "watch later.jsonl --trace later.jsonl -- train",
           "profile --stacks -o x -- train x.folded",
           "profile --steps 1:2 --nsys true -o x --export=sqlite -- train x.sqlite",
       }) {
    const Outcome outcome = place.shell("stepmeter " + line);
    CHECK_MESSAGE(outcome.code == 2, line);
    CHECK_HAS(outcome.err, "would be overwritten");
  }
  CHECK_HAS(place.shell("STEPMETER_LOG=new stepmeter watch --prometheus new -- train").err,
            "would be overwritten");
  for (const std::string& name : files) CHECK(read_file(place / name) == "touch ran\n");
  CHECK(!std::filesystem::exists(place / "ran"));
}

TEST_CASE("an old verdict is removed, unless the command was given it to read") {
  const Outcome outcome = Workplace().shell(R"(
    stepmeter compare log log --junit gate.xml >/dev/null; ln -s gate.xml link
    stepmeter ab --junit gate.xml -- cat gate.xml --vs true
    stepmeter compare gate.xml log --junit gate.xml; ls
    stepmeter compare absent log --junit link; ls)");
  CHECK(outcome.out == "gate.xml\nlink\nlog\nlink\nlog\n");
}

TEST_CASE("watch names a TMPDIR that is full from the start, and the program runs on") {
  if (lacks_namespaces()) return;
  const Workplace place;
  const Outcome outcome = place.with_small_disk(
      "fill; TMPDIR=disk stepmeter watch --tensorboard runs -- sh -c 'quickstart; exit 7'");
  CHECK(outcome.code == 7);
  CHECK(occurrences(outcome.err, place / "disk': No space left on device") == 1);
}
