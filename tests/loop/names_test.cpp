#include <set>
#include <stepmeter/engine/name_table.hpp>
#include <vector>

#include "support/rig.hpp"

TEST_CASE("every byte of a name counts in its hash, so alike names are not searched one by one") {
  std::set<std::uint64_t> hashes{stepmeter::detail::hash_name({})};
  for (std::size_t size = 1; size <= 40; ++size) {
    for (std::size_t at = 0; at < size; ++at) {
      std::vector<char> name(size, 'a');  // No terminator, so that ASan sees a read past the end.
      name[at] = 'b';
      CHECK(hashes.insert(stepmeter::detail::hash_name({name.data(), size})).second);
    }
  }
}
