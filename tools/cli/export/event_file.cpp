#include "export/event_file.hpp"

#include <algorithm>
#include <array>
#include <boost/crc.hpp>
#include <fstream>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "log/whole_file.hpp"
#include "output/json.hpp"

namespace stepmeter::cli {
namespace {

// The numbers of the fields in TensorBoard's event.proto and summary.proto.
namespace proto {
constexpr protozero::pbf_tag_type wall_time = 1;
constexpr protozero::pbf_tag_type step = 2;
constexpr protozero::pbf_tag_type file_version = 3;
constexpr protozero::pbf_tag_type summary = 5;
constexpr protozero::pbf_tag_type session_log = 7;
constexpr protozero::pbf_tag_type session_status = 1;
constexpr protozero::pbf_tag_type session_message = 3;
constexpr protozero::pbf_tag_type summary_value = 1;
constexpr protozero::pbf_tag_type value_tag = 1;
constexpr protozero::pbf_tag_type simple_value = 2;
constexpr std::int32_t status_unspecified = 0;
constexpr std::int32_t status_start = 1;
constexpr std::int32_t status_stop = 2;
}  // namespace proto

// A record is a length and its checksum, and then an event and its checksum.
constexpr std::size_t length_bytes = 8;
constexpr std::size_t checksum_bytes = 4;

std::string little_endian(std::uint64_t number, std::size_t bytes) {
  std::string text;
  for (; text.size() < bytes; number >>= 8U) text += static_cast<char>(number & 0xffU);
  return text;
}

/// CRC-32C, masked as TensorFlow's records have it.
std::string record_checksum(std::string_view bytes) {
  boost::crc_optimal<32, 0x1edc6f41, 0xffffffff, 0xffffffff, true, true> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  const auto sum = static_cast<std::uint32_t>(crc.checksum());
  return little_endian((sum >> 15U | sum << 17U) + 0xa282ead8U, checksum_bytes);
}

std::string event_at(double seconds, std::int64_t step) {
  std::string event;
  protozero::pbf_writer writer(event);
  writer.add_double(proto::wall_time, seconds);
  writer.add_int64(proto::step, step);
  return event;
}

/// Shorter at the end of the file.
std::string read_bytes(std::istream& in, std::size_t count) {
  std::string bytes(count, '\0');
  bytes.resize(static_cast<std::size_t>(
      in.read(bytes.data(), static_cast<std::streamsize>(count)).gcount()));
  return bytes;
}

/// Empty at the end, and at a record that is torn.
std::string read_event(std::istream& in) {
  constexpr std::uint64_t longest = 1 << 28;
  const std::string length = read_bytes(in, length_bytes);
  std::uint64_t size = 0;
  for (auto byte = length.rbegin(); byte != length.rend(); ++byte)
    size = size << 8U | static_cast<unsigned char>(*byte);
  if (read_bytes(in, checksum_bytes) != record_checksum(length) || size > longest) return "";
  std::string event = read_bytes(in, size);
  return read_bytes(in, checksum_bytes) == record_checksum(event) ? event : "";
}

/// Empty if the event has no value of that name.
std::optional<float> value_in(protozero::pbf_reader summary, std::string_view name) {
  using protozero::pbf_wire_type;
  while (summary.next(proto::summary_value, pbf_wire_type::length_delimited)) {
    protozero::pbf_reader value = summary.get_message();
    if (value.next(proto::value_tag, pbf_wire_type::length_delimited) &&
        value.get_string() == name && value.next(proto::simple_value, pbf_wire_type::fixed32))
      return value.get_float();
  }
  return std::nullopt;
}

void read_totals(protozero::pbf_reader summary, std::int64_t step,
                 std::optional<RunningTotals>& totals) {
  const auto count = value_in(summary, stalls_name);
  if (!count) return;
  if (!totals) totals.emplace();
  totals->stalls = *count;
  if (const auto samples = value_in(summary, samples_name))
    totals->samples = *samples, totals->step = step;
  if (const auto seconds = value_in(summary, stall_seconds_name)) totals->stall_seconds = *seconds;
}

bool is_stop(protozero::pbf_reader session) {
  return session.next(proto::session_status, protozero::pbf_wire_type::varint) &&
         session.get_enum() == proto::status_stop;
}

}  // namespace

EventFile::EventFile(std::filesystem::path path, double seconds, std::int64_t first_step,
                     const Tags& tags)
    : path_(std::move(path)) {
  std::string version = event_at(seconds, 0);
  protozero::pbf_writer(version).add_string(proto::file_version, "brain.Event:2");
  add_record(version);
  add_session(seconds, first_step, proto::status_start, json_line(tags));
  header_ = unwritten_;
}

void EventFile::add_record(const std::string& event) {
  const std::string length = little_endian(event.size(), length_bytes);
  unwritten_.append(length)
      .append(record_checksum(length))
      .append(event)
      .append(record_checksum(event));
}

void EventFile::set_finished(bool has_finished) {
  if (std::exchange(has_finished_, has_finished) != has_finished)
    add_session(last_seconds_, last_step_,
                has_finished ? proto::status_stop : proto::status_unspecified, "");
}

void EventFile::add_session(double seconds, std::int64_t step, std::int32_t status,
                            const std::string& message) {
  std::string event = event_at(seconds, step);
  {
    protozero::pbf_writer writer(event);
    protozero::pbf_writer session(writer, proto::session_log);
    session.add_enum(proto::session_status, status);
    session.add_string(proto::session_message, message);
  }
  add_record(event);
}

void EventFile::add_values(double seconds, std::int64_t step, const NamedValues& values) {
  last_seconds_ = seconds;
  last_step_ = step;
  std::string event = event_at(seconds, step);
  {
    protozero::pbf_writer writer(event);
    protozero::pbf_writer summary(writer, proto::summary);
    for (const auto& [name, number] : values) {
      protozero::pbf_writer value(summary, proto::summary_value);
      value.add_string(proto::value_tag, detail::one_line(name));
      value.add_float(proto::simple_value, static_cast<float>(number));
    }
  }
  add_record(event);
}

void EventFile::flush() {
  if (unwritten_.empty()) return;
  std::error_code error;
  std::uint64_t size = std::filesystem::file_size(path_, error);
  if (error) size = 0;
  if (size < written_) {  // Somebody has removed it.
    unwritten_.insert(0, header_);
    written_ = 0;
  }
  std::size_t alike = 0;
  if (size > written_) {
    std::ifstream in(path_, std::ios::binary);
    const std::string old =
        read_bytes(in.seekg(static_cast<std::streamoff>(written_)), unwritten_.size());
    alike = static_cast<std::size_t>(
        std::mismatch(old.begin(), old.end(), unwritten_.begin()).first - old.begin());
  }
  if (alike < unwritten_.size()) {
    std::filesystem::create_directories(path_.parent_path(), error);
    if (!error)
      error = overwrite_from(path_, written_ + alike, std::string_view(unwritten_).substr(alike));
    check_written(error, path_);
  }
  written_ += unwritten_.size();
  unwritten_.clear();
}

EventsSeen scan_events(const std::filesystem::path& path, std::int64_t step,
                       const TakeRate& take_rate) {
  using protozero::pbf_wire_type;
  EventsSeen seen;
  std::ifstream in(path, std::ios::binary);
  std::uint64_t bytes = 0;
  try {
    for (std::string event; !(event = read_event(in)).empty();) {
      bytes += length_bytes + event.size() + 2 * checksum_bytes;
      protozero::pbf_reader fields(event);
      if (fields.next(proto::wall_time, pbf_wire_type::fixed64))
        seen.last_seconds = fields.get_double();
      const std::int64_t at =
          fields.next(proto::step, pbf_wire_type::varint) ? fields.get_int64() : 0;
      const std::uint32_t kind =
          fields.next() && fields.wire_type() == pbf_wire_type::length_delimited ? fields.tag() : 0;
      if (kind == proto::summary) {
        seen.last_step = at;
        const protozero::pbf_reader summary = fields.get_message();
        if (at < step) read_totals(summary, at, seen.totals_before);
        if (const auto ips = take_rate ? value_in(summary, "ips") : std::nullopt)
          take_rate(at, *ips);
      }
      seen.has_finished = kind == proto::session_log && is_stop(fields.get_message());
      if (seen.last_step < step) seen.bytes_before = bytes;
    }
  } catch (const protozero::exception&) {  // It ends here, as at a torn record.
  }
  return seen;
}

Tags read_tags(const std::filesystem::path& path) try {
  using protozero::pbf_wire_type;
  std::ifstream in(path, std::ios::binary);
  read_event(in);  // The file's version.
  const std::string start = read_event(in);
  protozero::pbf_reader fields(start);
  if (!fields.next(proto::session_log, pbf_wire_type::length_delimited)) return {};
  protozero::pbf_reader session = fields.get_message();
  if (!session.next(proto::session_message, pbf_wire_type::length_delimited)) return {};
  return Json::parse(session.get_string()).get<Tags>();
} catch (const std::exception&) {
  return {};
}

}  // namespace stepmeter::cli
