// A program's functions have its own names, wherever its file has gone.
#include <filesystem>

#include "cli/stacks/stack_profile.hpp"

using namespace test;

TEST_CASE_FIXTURE(StackProfile, "a program whose file is replaced while it runs keeps its names") {
  if (stacks_missing()) return;
  std::filesystem::copy(program("known_trainer"), folder / "train");
  std::filesystem::copy(program("planted_trainer"), folder / "other");
  const std::string script = R"(exec 3<"$0/train"; mv "$0/other" "$0/train"; exec "$@")";
  const Json result = json_of(
      followed_by({"sh", "-c", script, folder.path()}, known("computes", 100, "/proc/self/fd/3")));
  CHECK_HAS(named(result.at("functions"), "known::large").at("location"), "known_trainer.cpp:");
}

TEST_CASE_FIXTURE(StackProfile, "a program in a mount namespace of its own has its own names") {
  if (stacks_missing() || missing(run({"unshare", "-rm", "true"}).code == 0, "user namespaces"))
    return;
  std::filesystem::copy(program("planted_trainer"), folder / "train");
  const Strings start{"unshare",
                      "-rm",
                      "sh",
                      "-c",
                      R"(mount -t tmpfs none "$0" && cp "$1" "$0/train" && shift && exec "$@")",
                      folder.path(),
                      program("known_trainer")};
  const Json result = json_of(followed_by(start, known("computes", 100, folder / "train")));
  CHECK(named(result.at("functions"), "known::large").is_object());
}

TEST_CASE_FIXTURE(StackProfile, "a stripped program has the names and lines of its debug file") {
  if (stacks_missing() || missing(!on_path("objcopy").empty(), "objcopy")) return;
  std::filesystem::rename(copy_with({"--only-keep-debug"}), folder / "train.debug");
  const std::string path =
      copy_with({"--strip-all", "--add-gnu-debuglink=" + folder / "train.debug"});
  const Json functions = json_of(planted({"--steps", "100"}, path)).at("functions");
  CHECK_HAS(named(functions, "model::Layer::multiply").at("location"), "planted_trainer.cpp:");
}

TEST_CASE_FIXTURE(StackProfile, "a forked worker is sampled, and an inlined loader is its lambda") {
  if (stacks_missing()) return;
  CHECK(named(json_of(known("fork", 100)).at("functions"), "known::large").is_object());
  const Json functions = json_of(known("loader", 100)).at("functions");
  CHECK(named(functions, "known::start_loader::lambda").at("other_thread") == true);
}
