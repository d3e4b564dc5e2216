#include "model/shown_setting.hpp"

#include <algorithm>
#include <cctype>

#include "model/fingerprint.hpp"
#include "model/secrets.hpp"

namespace stepmeter::cli {
namespace {

constexpr std::size_t digits_after_mask = 6;

bool is_masked_value(std::string_view value) {
  const std::size_t mask = value.find(secret_mask);
  if (mask == std::string_view::npos) return false;
  const std::string_view digits = value.substr(mask + secret_mask.size(), digits_after_mask);
  return digits.size() == digits_after_mask &&
         digits.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

/// As in `--token={value}`, `--token=hf_{value}` or `sh -c 'train --token $NAME'`.
bool fills_secret(const std::string& name, const std::string& value, const MaskedLine& command) {
  return std::any_of(command.secrets.begin(), command.secrets.end(), [&](const std::string& each) {
    return is_one_of(each, {value, '$' + name, "${" + name + '}'}) ||
           (contains(each, value) && !contains(command.text, value));
  });
}

/// A value may hold blanks, so it goes on up to the next `NAME=`.
SweptValues values_in_label(std::string_view label) {
  SweptValues values;
  for (std::size_t begin = 0, end = 0; begin <= label.size(); begin = end + 1) {
    end = std::min(label.find(' ', begin), label.size());
    const std::string_view word = label.substr(begin, end - begin);
    const std::size_t equals = word.find_first_of("=:/");
    if (equals != std::string_view::npos && word[equals] == '=' && word[0] != '-') {
      values.emplace_back(word.substr(0, equals), word.substr(equals + 1));
    } else if (!values.empty()) {
      values.back().second.append(" ").append(word);
    }
  }
  return values;
}

/// The setting's folder is named in the job's source, and in what is said of its failure.
void mask_setting_in(Job& job, const ShownSetting& stored, const ShownSetting& shown) {
  const std::string folder = '-' + stored.in_folder_name() + '/';
  const auto mask_folder = [&](std::string& text) {
    if (const std::size_t at = text.find(folder); at != std::string::npos)
      text.replace(at, folder.size(), '-' + shown.in_folder_name() + '/');
  };
  job.run.tags[sweep_tag] = shown.tag();
  mask_folder(job.source);
  for (std::string& note : job.notes) mask_folder(note);
  if (!job.trial) return;
  job.trial->setting = shown.label();
  mask_folder(job.trial->failure);
}

void mask_stored_commands(Job& job) {
  if (job.pair && job.pair->result) {
    for (std::string& command : job.pair->result->commands) command = mask_line(command).text;
  }
  if (job.trial) {
    Trial& trial = *job.trial;
    trial.command = shown_setting(values_in_label(trial.setting), trial.command).command;
  }
}

}  // namespace

std::string ShownSetting::label() const {
  Strings parts;
  for (const auto& [name, value] : values) parts.push_back(fmt::format("{}={}", name, value));
  return joined(parts, " ");
}

// A comma would end the tag.
std::string ShownSetting::tag() const {
  std::string text = label();
  std::replace(text.begin(), text.end(), ',', ';');
  return std::string(trim(text));
}

std::string ShownSetting::in_folder_name() const {
  std::string name = label().substr(0, 80);
  const auto unsafe = [](unsigned char each) {
    return std::isalnum(each) == 0 && each != '=' && each != '-' && each != '.';
  };
  std::replace_if(name.begin(), name.end(), unsafe, '_');
  return name;
}

ShownSetting shown_setting(SweptValues values, const std::string& command) {
  const MaskedLine by_names = mask_line(command);
  Strings secrets;
  for (auto& [name, value] : values) {
    if (value.empty() || is_masked_value(value)) continue;
    const bool is_secret = is_secret_name(name);
    if (is_secret) secrets.push_back(value);
    std::string shown = is_secret ? std::string(secret_mask) : masked_word(value);
    if (shown == value && fills_secret(name, value, by_names)) {
      shown = secret_mask;
      secrets.push_back(value);
    }
    if (shown == value) continue;
    value = shown.insert(shown.find(secret_mask) + secret_mask.size(),
                         fingerprint_of(value).substr(0, digits_after_mask));
  }
  return {std::move(values), mask_line(command, secrets).text};
}

void mask_stored_secrets(Jobs& jobs) {
  // Only a trial has the command, and the other meters of its run have the same tag.
  ByName<Trial> trials;
  for (const Job& job : jobs) {
    const auto tag = job.run.tags.find(sweep_tag);
    if (job.trial && tag != job.run.tags.end()) trials.emplace(tag->second, *job.trial);
  }
  for (Job& job : jobs) {
    mask_stored_commands(job);
    const auto tag = job.run.tags.find(sweep_tag);
    if (tag == job.run.tags.end()) continue;
    const Trial& trial =
        trials.try_emplace(tag->second, Trial{"", 0, tag->second, "", ""}).first->second;
    const ShownSetting stored{values_in_label(trial.setting), trial.command};
    const ShownSetting shown = shown_setting(stored.values, stored.command);
    if (shown.values != stored.values) mask_setting_in(job, stored, shown);
  }
}

}  // namespace stepmeter::cli
