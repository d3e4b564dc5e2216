// No secret of a command line is stored or shown.
#include "model/secrets.hpp"

#include <filesystem>

#include "support/command.hpp"

using namespace test;

namespace {

/// The name and content of each file, and all that the commands show of the folder.
std::string all_told_of(const std::string& folder, bool with_files) {
  std::string told = page_of({folder}) + command({"summary", folder}).out +
                     command({"summary", "--json", folder}).out +
                     command({"export", "--format", "csv", folder}).err +
                     command({"export", "--format", "csv", folder}).out +
                     command({"compare", folder, folder, "--markdown", "--junit", "-"}).out;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (with_files)
      told += entry.path().string() + (entry.is_directory() ? "" : read_file(entry.path()));
  }
  return told;
}

}  // namespace

TEST_CASE("a secret is masked in each spelling, and nothing else is") {
  // Each `§` is a secret.
  for (const std::string line : {
           "./train --token=§ --lr 1",
           "./train --token § --hf-token § -password § --key § --lr 1",
           "./train --api_key=§ --apiKey § --APIKEY=§ --client-secret-id § --token2 §",
           "HF_TOKEN=§ env PGPASSWORD=§ AWS_ACCESS_KEY_ID=§ HF_TOKEN_PROD=§ DB_PASS=§ ./train",
           "./train --password '§' '--secret=§' wandb.key=§ --set=auth_token=§",
           "sh -c 'HF_TOKEN=§ ./train --token \"§\" --key=§; ./eval --lr 1'",
           R"(ssh host 'sh -c "./train --token § --lr 1"')",
           "./train https://user:§@host/a@b --db=postgres://u:§@host:5432/db https://§@host/x",
           "./train 'https://host/data?shard=1&token=§&lr=1' https://x-access-token:§@host",
           "GITHUB_PAT=§ ./train --credentials=§ 'https://host/a?sig=§&b=1&X-Amz-Signature=§'",
           R"(./train --set '{"api_key": "§"}' -H 'Authorization:§')",
           "./train --max-tokens 512 --tokenizer gpt2 --keyword ips --eos-token 2 --key-dim 64",
           "./train --tokens=9 --monkey 1 --token-dropout 0.1 --sort_key len --password-file p",
           "./train --use-token --lr 1 --token= data/key=1/a http://host:80/a@b ssh://git@host/x",
       }) {
    const std::string expected = replaced(line, "§", "***");
    CHECK(stepmeter::cli::mask_line(replaced(line, "§", "s3cr3t")).text == expected);
    CHECK(stepmeter::cli::mask_line(expected).text == expected);
  }
  CHECK(stepmeter::cli::mask_line("a --password 'b c' '--key=d e;f' x://u:g/h@i@host/j").text ==
        "a --password '***' '--key=***' x://u:***@host/j");
}

TEST_CASE("a sweep gives its program the secrets, tells its settings apart, and keeps no secret") {
  const Folder folder;
  const std::string train =
      folder.write("train", R"(echo "$HF_TOKEN $*" >>"${0%/*}/calls"; test $1 != --token=SECRET3 &&
                               for line in 1 2 3; do echo "ips: $3"; done)");
  const Outcome outcome = command({"sweep",
                                   "--out",
                                   folder / "out",
                                   "--repeat",
                                   "1",
                                   "--env",
                                   "HF_TOKEN=SECRET***",
                                   "--param",
                                   "t=SECRET1,SECRET2,SECRET3",
                                   "--param",
                                   "max_tokens=512",
                                   "--param",
                                   "key=SECRET4",
                                   "--",
                                   "sh",
                                   train,
                                   "--token={t}",
                                   "--max-tokens",
                                   "{max_tokens}",
                                   "{key}"});
  CHECK(lines_of(read_file(folder / "calls")).at(1) ==
        "SECRET*** --token=SECRET2 --max-tokens 512 SECRET4");
  CHECK_HAS(outcome.out, "--token=*** --max-tokens 512 ***\n");
  CHECK_HAS(outcome.out, " max_tokens=512 ");
  CHECK_HAS(outcome.err, "*** stands for a secret");
  CHECK_LACKS(outcome.out + outcome.err + all_told_of(folder / "out", true), "SECRET");
  const Json runs = json_from({"summary", folder / "out"}).at("runs");
  REQUIRE(runs.size() == 3);
  CHECK(runs[0].at("tags") != runs[1].at("tags"));
}

TEST_CASE("ab keeps no secret") {
  const Folder folder;
  const std::string script = "for line in 1 2 3; do echo ips: 5; done";
  const Outcome outcome =
      command({"ab", "--out", folder / "out", "--pairs", "1", "--whole-runs", "--", "sh", "-c",
               script, "--token=SECRET", "--vs", "env", "API_KEY=SECRET", "sh", "-c", script});
  const std::string told = outcome.out + outcome.err + all_told_of(folder / "out", true);
  CHECK_HAS(told, "NEW was: env API_KEY=*** sh");
  CHECK_LACKS(told, "SECRET");

  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder / "out")) {
    if (entry.path().filename() == "trial.json")  // As 0.3 stored it.
      folder.write(entry.path().lexically_relative(folder.path()),
                   replaced(read_file(entry.path()), "***", "SECRET"));
  }
  CHECK_LACKS(all_told_of(folder / "out", false), "SECRET");
}

TEST_CASE("the secrets in an earlier release's sweep are masked, as a new sweep masks them") {
  const Folder folder;
  const std::string kept = source_path("tests/data/release_0_2/sweep");
  for (const auto& entry : std::filesystem::recursive_directory_iterator(kept)) {
    if (entry.is_directory()) continue;
    const std::string name = entry.path().lexically_relative(kept);
    folder.write("old/" + replaced(name, "ms=", "token=SECRET"),
                 replaced(read_file(entry.path()), "ms=", "token=SECRET"));
  }
  CHECK_LACKS(all_told_of(folder / "old", false), "SECRET");
  const Json runs = json_from({"summary", folder / "old"}).at("runs");
  CHECK(runs.at(0).at("tags").at("sweep") != runs.at(1).at("tags").at("sweep"));
  CHECK_HAS(
      command({"sweep", "--out", folder / "new", "--env", "token=SECRET10", "--", "true"}).out,
      runs.at(0).at("tags").at("sweep").get<std::string>());
}

TEST_CASE("no error message and no printed command has a secret") {
  const Folder folder;
  for (const Strings& words : std::vector<Strings>{
           {"ab", "./train", "--token", "SECRET"},
           {"ab", "--pairs", "--token=SECRET", "--", "a", "--vs", "b"},
           {"watch", "--", "HF_TOKEN=SECRET", "./train"},
           {"watch", "--", "./train --token SECRET"},
           {"sweep", "--env", "HF-TOKEN=SECRET", "--", "./train"},
           {"sweep", "--out", folder / "out", "--env", "A=1", "--", "KEY=SECRET", "./train"},
           {"profile", "--stacks", "./train", "--token=SECRET", "--", "./train"},
           {"profile", "--steps", "1:2", "--nsys", "true", "--", "KEY=SECRET"},
           {"profile", "--steps", "1:2", "--print", "--", "./train", "--token=SECRET"}}) {
    const Outcome outcome = command(words);
    CHECK_HAS(outcome.err, "***");
    CHECK_LACKS(outcome.out + outcome.err, "SECRET");
  }
  CHECK_LACKS(refusal({"sweep", "--env", "KEY=SECRET,SECRET", "--", "./train"}), "SECRET");
}
