// Saves and restores a training, so that it can be killed at any moment.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <string>

#include "common/network.hpp"

namespace example {

/// The file is replaced in one step, so it is always whole.
inline void save_checkpoint(const std::string& path, std::int64_t step, Network& network) {
  const std::string temporary = path + ".new";
  std::ofstream file(temporary, std::ios::binary);
  file.write(reinterpret_cast<const char*>(&step), sizeof step);
  for (const std::vector<float>* values : network.state()) {
    file.write(reinterpret_cast<const char*>(values->data()),
               static_cast<std::streamsize>(values->size() * sizeof(float)));
  }
  file.close();
  if (!file || std::rename(temporary.c_str(), path.c_str()) != 0) std::perror(path.c_str());
}

/// Returns the last step that was saved, or 0 if there is no such file.
inline std::int64_t load_checkpoint(const std::string& path, Network& network) {
  std::ifstream file(path, std::ios::binary);
  if (!file) return 0;
  std::int64_t step = 0;
  file.read(reinterpret_cast<char*>(&step), sizeof step);
  for (std::vector<float>* values : network.state()) {
    file.read(reinterpret_cast<char*>(values->data()),
              static_cast<std::streamsize>(values->size() * sizeof(float)));
  }
  if (file && file.peek() == EOF && step >= 0) return step;
  std::cerr << path << ": this is no checkpoint of a network of this size\n";
  std::exit(2);
}

}  // namespace example
