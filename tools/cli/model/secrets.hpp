// Finds the tokens, secrets, passwords and keys in a command line, and masks them.
#pragma once

#include <string>
#include <string_view>

#include "vocabulary.hpp"

namespace stepmeter::cli {

constexpr std::string_view secret_mask = "***";

/// True of `--hf-token`, `apiKey` and `PGPASSWORD`; false of `--max-tokens`, `--tokenizer`,
/// `--eos-token` and `--password-file`.
bool is_secret_name(std::string_view name);

struct MaskedLine {
  std::string text;
  Strings secrets;  ///< What the masks stand for, without the shell's quotes.
};

/// Masks the value of each flag, variable or URL parameter with such a name, each URL's password,
/// and the `known` secrets. `line` is as for a POSIX shell, and so may be any of its words. Masking
/// it again changes nothing.
MaskedLine mask_line(std::string_view line, const Strings& known = {});

/// The same for one argument, which no shell has yet to take apart.
std::string masked_word(std::string_view word);

}  // namespace stepmeter::cli
