#include "model/fingerprint.hpp"

#include <boost/crc.hpp>
#include <cstdint>

#include "vocabulary.hpp"

namespace stepmeter::cli {

std::string fingerprint_of(std::string_view text) {
  boost::crc_optimal<64, 0x42f0e1eba9ea3693, ~std::uint64_t{0}, ~std::uint64_t{0}, true, true> crc;
  crc.process_bytes(text.data(), text.size());
  return fmt::format("{:016x}", crc.checksum());
}

}  // namespace stepmeter::cli
