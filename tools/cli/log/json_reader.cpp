#include "log/json_reader.hpp"

#include <simdjson.h>

#include <cmath>
#include <type_traits>

namespace stepmeter::cli {
namespace {

using Element = simdjson::dom::element;

simdjson::dom::parser& parser() {
  static simdjson::dom::parser kept;
  constexpr std::size_t deepest = 65;
  if (kept.max_depth() != deepest && kept.allocate(0, deepest) != simdjson::SUCCESS)
    throw std::bad_alloc();
  return kept;
}

constexpr Stage last_of(Stage /*any*/) { return Stage::profiled; }
constexpr Status last_of(Status /*any*/) { return Status::incomplete; }
constexpr TailBasis last_of(TailBasis /*any*/) { return TailBasis::rank_0; }

/// Each function returns false for a value of the wrong kind.
struct ValueReader {
  std::string_view key;  ///< The last that was read.

  /// Null leaves a value as it is.
  template <class Value>
  bool read(Element json, Value& value) {
    return json.is_null() || take(json, value);
  }

  template <class Value>
  bool read(Element json, std::optional<Value>& value) {
    return json.is_null() ? (value.reset(), true) : take(json, value.emplace());
  }

  template <class Value>
  bool read(Element json, Boxed<Value>& value) {
    return json.is_null() ? (value = {}, true) : take(json, *(value = Value()));
  }

 private:
  static bool take(Element json, bool& flag) { return json.get(flag) == simdjson::SUCCESS; }

  static bool take(Element json, std::string& text) {
    return json.is_string() && (text = json.get_string().value_unsafe(), true);
  }

  static bool take(Element json, double& number) {
    std::string text;
    if (!take(json, text)) return json.get(number) == simdjson::SUCCESS;
    return is_one_of(text, {"nan", "inf", "-inf"}) && (number = std::stod(text), true);
  }

  /// Another tool may have written it as 1e9.
  static bool take(Element json, std::int64_t& count) {
    if (json.get(count) == simdjson::SUCCESS) return true;
    double number = 0;
    return json.get(number) == simdjson::SUCCESS && std::fabs(number) < 9e18 &&
           std::floor(number) == number && (count = static_cast<std::int64_t>(number), true);
  }

  template <class Value>
  bool take(Element json, std::vector<Value>& items) {
    simdjson::dom::array array;
    if (json.get(array) != simdjson::SUCCESS) return false;
    bool is_sound = true;
    for (const Element item : array) is_sound = is_sound && read(item, items.emplace_back());
    return is_sound;
  }

  template <class TakeMember>
  bool take_members(Element json, TakeMember take_member) {
    simdjson::dom::object object;
    if (json.get(object) != simdjson::SUCCESS) return false;
    bool is_sound = true;
    for (const auto member : object)
      is_sound = is_sound && take_member(key = member.key, member.value);
    return is_sound;
  }

  template <class Value, class Order>
  bool take(Element json, std::map<std::string, Value, Order>& map) {
    return take_members(json, [&](std::string_view name, Element value) {
      return this->read(value, map[std::string(name)]);
    });
  }

  /// A record, or an enum that has a `to_string`.
  template <class Value>
  bool take(Element json, Value& value) {
    if constexpr (std::is_enum_v<Value>) {
      std::string text;
      for (int number = take(json, text) ? static_cast<int>(last_of(value)) : -1; number >= 0;
           --number) {
        if (text == to_string(static_cast<Value>(number)))
          return value = static_cast<Value>(number), true;
      }
      return false;
    } else {
      return take_members(json, [&](std::string_view name, Element member) {
        bool is_sound = true;
        detail::for_each_field(value, [&](std::string_view known, auto& field) {
          if (known == name) is_sound = this->read(member, field);
        });
        return is_sound;
      });
    }
  }
};

}  // namespace

std::size_t follow_braces(std::string_view text, std::int64_t& depth) {
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\') {
      ++at;
    } else if (text[at] == '"') {
      in_string = !in_string;
    } else if (!in_string && text[at] == '{') {
      ++depth;
    } else if (!in_string && text[at] == '}' && --depth <= 0) {
      return at + 1;
    }
  }
  return text.size();
}

template <class Record>
JsonResult read_json(std::string_view text, Record& record) {
  Element root;
  simdjson::error_code error = parser().parse(text.data(), text.size()).get(root);
  if (error != simdjson::SUCCESS) {  // A launcher may add to the line.
    std::int64_t depth = 0;
    error = parser().parse(text.data(), follow_braces(text, depth)).get(root);
  }
  if (error == simdjson::DEPTH_ERROR)
    return {JsonResult::Kind::refused, "JSON is nested more than 64 deep"};
  if (error != simdjson::SUCCESS) return {JsonResult::Kind::not_json, "this is not valid JSON"};
  ValueReader reader;
  if (reader.read(root, record)) return {};
  return {JsonResult::Kind::refused,
          fmt::format("'{}' has a value that stepmeter does not write", reader.key.substr(0, 60))};
}

template JsonResult read_json(std::string_view, detail::Envelope&);
template JsonResult read_json(std::string_view, detail::Exit&);
template JsonResult read_json(std::string_view, PauseStart&);
template JsonResult read_json(std::string_view, Run&);
template JsonResult read_json(std::string_view, Interval&);
template JsonResult read_json(std::string_view, Summary&);
template JsonResult read_json(std::string_view, SavedFrame&);
template JsonResult read_json(std::string_view, SavedJob&);

}  // namespace stepmeter::cli
