#include <filesystem>
#include <random>

#include "fuzz/targets.hpp"
#include "support/process.hpp"

using namespace test;

namespace {

/// Runs the target on each of its seeds, and on mutations of them, in a child that may abort.
int exit_code_of(const std::string& name, int mutations,
                 const std::function<void(std::string_view)>& target) {
  return in_child([&] {
           const Strings pieces{"9223372036854775807",
                                "0",
                                "-",
                                "1e308",
                                "null",
                                ",",
                                "\"",
                                "\n",
                                "\"nan\"",
                                "\x1b[",
                                "<script"};
           for (const auto& entry :
                std::filesystem::directory_iterator(source_path("tests/fuzz/seeds/" + name))) {
             const std::string seed = read_file(entry.path());
             std::mt19937 random(7);
             target(seed);
             for (int mutation = 0; mutation < mutations; ++mutation) {
               std::string bytes = seed;
               for (int edit = 0; edit < 2; ++edit) {
                 const std::size_t at = std::min(
                     bytes.find_first_of("0123456789", random() % bytes.size()), bytes.size() - 1);
                 const std::size_t length = random() % 4;
                 bytes.replace(at, length, pieces[random() % pieces.size()]);
               }
               target(bytes);
             }
           }
         })
      .code;
}

}  // namespace

TEST_CASE("seeded mutations leave every parser sound") {
  const Folder folder;
  CHECK(exit_code_of("windows", 2000, fuzz::windows) == 0);
  CHECK(exit_code_of("settings", 2000, fuzz::settings) == 0);
  CHECK(exit_code_of("lines", 500, fuzz::lines) == 0);
  CHECK(exit_code_of("page", 300, fuzz::page) == 0);
  CHECK(exit_code_of("logs", 150, [&](std::string_view bytes) {
          for (std::size_t use = 0; use < fuzz::uses_of_logs; ++use)
            fuzz::logs(bytes, folder / "log", use);
        }) == 0);
}
