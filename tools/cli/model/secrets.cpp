#include "model/secrets.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>

namespace stepmeter::cli {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;
constexpr std::string_view shell_blanks = " \t\n";

bool is_alphanumeric(char each) { return std::isalnum(static_cast<unsigned char>(each)) != 0; }

bool has_ending(std::string_view text, std::string_view end) {
  return text.size() >= end.size() && text.substr(text.size() - end.size()) == end;
}

/// In lower case and without digits: `--hf_apiKey2` has hf, api and key.
Strings terms_of(std::string_view name) {
  Strings terms;
  unsigned char before = 0;
  for (const char letter : name) {
    const auto each = static_cast<unsigned char>(letter);
    if (std::isalpha(each) != 0) {
      if (std::isalpha(before) == 0 || (std::islower(before) != 0 && std::isupper(each) != 0))
        terms.emplace_back();
      terms.back() += static_cast<char>(std::tolower(each));
    }
    before = each;
  }
  return terms;
}

/// Whether a token, key or pass that follows this term is one of a vocabulary, a table or a model.
bool makes_harmless(std::string_view term) {
  return is_one_of(term, {"bos",   "eos",   "pad",    "unk",    "mask",    "sep",      "cls",
                          "start", "end",   "stop",   "max",    "min",     "num",      "per",
                          "next",  "image", "text",   "label",  "input",   "output",   "target",
                          "sort",  "group", "metric", "single", "forward", "backward", "two"});
}

/// A word of a line, without its quotes, and the place in the line of each of its characters.
struct ShellWord {
  std::string text;
  std::vector<std::size_t> places;
};

ShellWord as_one_word(std::string_view text) {
  ShellWord word{std::string(text), std::vector<std::size_t>(text.size())};
  std::iota(word.places.begin(), word.places.end(), 0);
  return word;
}

/// As a shell would take it apart. An empty word stands between two commands.
std::vector<ShellWord> shell_words_of(const ShellWord& line) {
  std::vector<ShellWord> words(1);
  char quote = 0;
  for (std::size_t at = 0; at < line.text.size(); ++at) {
    const char each = line.text[at];
    const bool escapes = each == '\\' && quote != '\'' && at + 1 < line.text.size();
    if (escapes && line.text[++at] == '\n') continue;
    if (quote == 0 && (each == '\'' || each == '"')) {
      quote = each;
    } else if (quote != 0 && each == quote) {
      quote = 0;
    } else if (quote == 0 && contains(";|&\n", {&each, 1})) {
      words.resize(words.size() + 2);
    } else if (quote == 0 && contains(shell_blanks, {&each, 1})) {
      if (!words.back().text.empty()) words.emplace_back();
    } else {
      words.back().text += line.text[at];
      words.back().places.push_back(line.places[at]);
    }
  }
  return words;
}

/// The name that ends at `end`. Empty if it is a part of a path, or a URL's user.
std::string_view name_before(std::string_view text, std::size_t end) {
  std::size_t begin = end;
  while (begin > 0 && (is_alphanumeric(text[begin - 1]) || contains("_-.", {&text[begin - 1], 1})))
    --begin;
  return begin > 0 && text[begin - 1] == '/' ? "" : text.substr(begin, end - begin);
}

/// As `--token` does, or `"token":` in JSON.
bool announces_secret(std::string_view word) {
  if (has_ending(word, ":")) return is_secret_name(name_before(word, word.size() - 1));
  const std::string_view name = name_before(word, word.size());
  return starts_with(name, "-") && is_secret_name(name);
}

/// Owns what has been found to be secret in one line.
class SecretFinder {
 public:
  SecretFinder(std::string_view line, Strings known)
      : line_(line), known_(std::move(known)), is_secret_(line.size()) {}

  /// Each word is read as a line too, since it may be one for `sh -c` or `ssh`.
  void look_at_line(const ShellWord& line, int depth = 0) {
    constexpr int deepest = 8;
    std::string before;
    for (const ShellWord& word : shell_words_of(line)) {
      if (announces_secret(before) && !starts_with(word.text, "--"))
        hide(word, 0, before.back() == ':' ? word.text.find_last_not_of(",}") + 1 : nowhere);
      const bool is_script = before.size() <= 4 && starts_with(before, "-") && before.back() == 'c';
      if (!is_script) look_at_word(word);
      if (word.text.size() < line.text.size() && depth < deepest) look_at_line(word, depth + 1);
      before = word.text;
    }
  }

  void look_at_word(const ShellWord& word) {
    const std::string& text = word.text;
    for (auto at = text.find_first_of("=:"); at != nowhere; at = text.find_first_of("=:", at + 1)) {
      if (text.compare(at, 3, "://") == 0) {
        look_at_url(word, at + 3);
      } else {
        look_at_assignment(word, at);
      }
    }
    for (const std::string& secret : known_) look_for(word, secret);
  }

  [[nodiscard]] MaskedLine result() const {
    MaskedLine masked{"", secrets_};
    for (std::size_t at = 0; at < line_.size(); ++at) {
      if (!is_secret_[at]) {
        masked.text += line_[at];
      } else if (at == 0 || !is_secret_[at - 1]) {
        masked.text += secret_mask;
      }
    }
    return masked;
  }

 private:
  void hide(const ShellWord& word, std::size_t begin, std::size_t end) {
    end = std::min(end, word.text.size());
    for (std::size_t at = begin; at < end; ++at) is_secret_[word.places[at]] = true;
    if (begin < end) secrets_.push_back(word.text.substr(begin, end - begin));
  }

  /// After a blank, it is left to the reading of the word as a line.
  void look_at_assignment(const ShellWord& word, std::size_t sign) {
    const std::string_view name = name_before(word.text, sign);
    if (word.text.find_first_of(shell_blanks) < sign || !is_secret_name(name)) return;
    const bool is_query = sign > name.size() && word.text.find('?') < sign;
    hide(word, sign + 1, is_query ? word.text.find_first_of("&# ", sign) : nowhere);
  }

  /// A password may hold `/` and `@`. Over HTTP, a user with no password is a token.
  void look_at_url(const ShellWord& word, std::size_t begin) {
    const std::string_view text = word.text;
    const std::string_view url = text.substr(0, text.find_first_of(shell_blanks, begin));
    const std::size_t first_at = url.find('@', begin);
    if (first_at == nowhere) return;
    const std::size_t end = url.rfind('@', url.find_first_of("/,?", first_at));
    const std::size_t colon = url.find(':', begin);
    const std::size_t slash = url.find('/', begin);
    if (colon < std::min(first_at, slash)) {
      const bool is_port =
          slash < first_at && parse_integer(url.substr(colon + 1, slash - colon - 1));
      if (!is_port) hide(word, colon + 1, end);
    } else if (first_at < slash && starts_with(name_before(text, begin - 3), "http")) {
      hide(word, begin, end);
    }
  }

  /// A short secret may be a part of another word by chance.
  void look_for(const ShellWord& word, const std::string& secret) {
    constexpr std::size_t too_long_for_chance = 6;
    const std::string& text = word.text;
    for (auto at = text.find(secret); at != nowhere; at = text.find(secret, at + 1)) {
      const std::size_t end = at + secret.size();
      const bool stands_alone =
          (at == 0 || !is_alphanumeric(text[at - 1])) && !is_alphanumeric(text[end]);
      if (stands_alone || secret.size() >= too_long_for_chance) hide(word, at, end);
    }
  }

  std::string_view line_;
  Strings known_;
  std::vector<bool> is_secret_;
  Strings secrets_;
};

}  // namespace

bool is_secret_name(std::string_view name) {
  const Strings terms = terms_of(name);
  if (terms.empty() || is_one_of(terms.back(), {"file", "path", "dir"})) return false;
  const std::string letters = joined(terms, "");
  for (const char* anywhere : {"secret", "passw", "passphrase", "apikey", "accesskey", "privatekey",
                               "authorization", "credential"}) {
    if (contains(letters, anywhere)) return true;
  }
  for (std::size_t at = 1; at < terms.size(); ++at) {
    if (is_one_of(terms[at], {"token", "tokens"}) &&
        is_one_of(terms[at - 1], {"api", "access", "auth", "hf", "hub", "github"}))
      return true;
  }
  const std::string& last = terms.back();
  if (terms.size() > 1 && makes_harmless(terms[terms.size() - 2])) return false;
  return has_ending(last, "token") ||
         is_one_of(last, {"pass", "pwd", "auth", "pat", "sig", "signature"}) ||
         (has_ending(last, "key") && !is_one_of(last, {"monkey", "hotkey", "turkey"}));
}

MaskedLine mask_line(std::string_view line, const Strings& known) {
  SecretFinder finder(line, known);
  finder.look_at_line(as_one_word(line));
  return finder.result();
}

std::string masked_word(std::string_view word) {
  SecretFinder finder(word, {});
  finder.look_at_word(as_one_word(word));
  finder.look_at_line(as_one_word(word));
  return finder.result().text;
}

}  // namespace stepmeter::cli
