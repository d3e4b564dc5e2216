// Writes any record as strict JSON, whatever the locale, into a buffer that is reused.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "stepmeter/basics/escape.hpp"
#include "stepmeter/basics/fmt.hpp"
#include "stepmeter/basics/numbers.hpp"
#include "stepmeter/log/log_keys.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Appends to a string that its caller owns. That has spare bytes at its end while the writer
/// lives.
class JsonWriter {
 public:
  explicit JsonWriter(std::string& out) noexcept : out_(out), size_(out.size()) {}
  JsonWriter(const JsonWriter&) = delete;
  JsonWriter& operator=(const JsonWriter&) = delete;
  STEPMETER_RARE ~JsonWriter() { out_.resize(size_); }

  /// Appends `"key":value,` for each member.
  template <class Record>
  void fields(const Record& record) {
    for_each_field(record,
                   [this](std::string_view key, const auto& member) { this->field(key, member); });
  }

  /// Not inlined, because there are some 150 keys and a few kinds of value.
  template <class Value>
  STEPMETER_RARE void field(std::string_view key, const Value& member) {
    begin_field(key);
    value(member);
    end_item();
  }

  /// Ends an object or array, in place of the comma after its last item.
  STEPMETER_RARE void close(char bracket) {
    if (out_[size_ - 1] == ',') --size_;
    put(bracket);
  }

  void value(bool flag) { put(flag ? "true" : "false"); }
  void value(const std::string& string) { text(string); }

  STEPMETER_RARE void value(std::int64_t number) {
    const fmt::format_int digits(static_cast<long long>(number));
    put({digits.data(), digits.size()});
  }

  STEPMETER_RARE void value(const double& number) {
    if (!is_finite(number)) return text(non_finite_name(number));
    constexpr std::size_t most_digits = 32;
    const char* end = fmt::format_to(extend(most_digits), "{}", number);
    size_ = static_cast<std::size_t>(end - out_.data());
  }

  template <class Value>
  void value(const std::vector<Value>& items) {
    put('[');
    for (const Value& item : items) {
      value(item);
      end_item();
    }
    close(']');
  }

  template <class Value, class Order>
  void value(const std::map<std::string, Value, Order>& map) {
    put('{');
    for (const auto& [name, item] : map) {
      text(name);
      put(':');
      value(item);
      end_item();
    }
    close('}');
  }

  /// A record, an optional value, or an enum that has a `to_string`.
  template <class Value, class = std::enable_if_t<std::is_class_v<Value> || std::is_enum_v<Value>>>
  void value(const Value& item) {
    if constexpr (std::is_enum_v<Value>) {
      text(to_string(item));
    } else if constexpr (std::is_convertible_v<std::nullopt_t, Value>) {
      item ? value(*item) : put("null");
    } else {
      put('{');
      fields(item);
      close('}');
    }
  }

  STEPMETER_RARE void text(std::string_view string) {
    if (is_plain(string)) return put_quoted(string);
    put(json_string(string));
  }

 private:
  /// Where to write the next `count` bytes. `std::string::append` is a call into its library.
  char* extend(std::size_t count) {
    if (STEPMETER_RARELY(size_ + count > out_.size())) grow(count);
    return &out_[std::exchange(size_, size_ + count)];
  }
  STEPMETER_RARE void grow(std::size_t count) { out_.resize(size_ + count + 640); }

  void put(char sign) { *extend(1) = sign; }
  void put(std::string_view bytes) { bytes.copy(extend(bytes.size()), bytes.size()); }

  void put_quoted(std::string_view plain) {
    char* const start = extend(plain.size() + 2);
    start[0] = start[plain.size() + 1] = '"';
    plain.copy(start + 1, plain.size());
  }

  STEPMETER_RARE void begin_field(std::string_view key) { put_quoted(key), put(':'); }
  void end_item() { put(','); }

  std::string& out_;
  std::size_t size_;
};

/// What each record of this type and run begins with. The record's own fields follow.
STEPMETER_COLD inline std::string record_head(std::string_view type, const Run& run) {
  std::string text = fmt::format("{}{},", record_start, log_version);
  JsonWriter(text).fields(Envelope{std::string(type), run.run, run.rank});
  return text;
}

}  // namespace detail
STEPMETER_NAMESPACE_END
