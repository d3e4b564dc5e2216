// Writes any record as strict JSON, whatever the locale, into a buffer that is reused.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "stepmeter/format/escape.hpp"
#include "stepmeter/format/fmt.hpp"
#include "stepmeter/format/log_keys.hpp"
#include "stepmeter/format/numbers.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Appends to a string that its caller owns.
class JsonWriter {
 public:
  explicit JsonWriter(std::string& out) noexcept : out_(out) {}

  /// Appends `"key":value,` for each member.
  template <class Record>
  void fields(const Record& record) {
    for_each_field(record, [this](std::string_view key, const auto& member) {
      out_ += '"';
      out_ += key;
      out_ += "\":";
      this->value(member);
      out_ += ',';
    });
  }

  /// Ends an object or array, in place of the comma after its last item.
  void close(char bracket) {
    if (out_.back() == ',') out_.pop_back();
    out_ += bracket;
  }

  void value(bool flag) { out_ += flag ? "true" : "false"; }
  void value(const std::string& string) { text(string); }

  void value(std::int64_t number) {
    const fmt::format_int digits(static_cast<long long>(number));
    out_.append(digits.data(), digits.size());
  }

  void value(const double& number) {
    if (!is_finite(number)) return text(non_finite_name(number));
    std::array<char, 32> digits{};
    const char* end = fmt::format_to(digits.data(), "{}", number);
    out_.append(digits.data(), static_cast<std::size_t>(end - digits.data()));
  }

  template <class Value>
  void value(const std::optional<Value>& optional) {
    if (optional) return value(*optional);
    out_ += "null";
  }

  template <class Value>
  void value(const std::vector<Value>& items) {
    out_ += '[';
    for (const Value& item : items) {
      value(item);
      out_ += ',';
    }
    close(']');
  }

  template <class Value, class Order>
  void value(const std::map<std::string, Value, Order>& map) {
    out_ += '{';
    for (const auto& [name, item] : map) {
      text(name);
      out_ += ':';
      value(item);
      out_ += ',';
    }
    close('}');
  }

  /// A record, or an enum that has a `to_string`.
  template <class Value, class = std::enable_if_t<std::is_class_v<Value> || std::is_enum_v<Value>>>
  void value(const Value& item) {
    if constexpr (std::is_enum_v<Value>) {
      text(to_string(item));
    } else {
      out_ += '{';
      fields(item);
      close('}');
    }
  }

  void text(std::string_view string) {
    if (is_plain(string)) {
      out_ += '"';
      out_ += string;
      out_ += '"';
    } else {
      out_ += json_string(string);
    }
  }

 private:
  std::string& out_;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
