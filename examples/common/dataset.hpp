// Fashion-MNIST from its IDX files, and a reader that shuffles it into batches.
#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

namespace example {

constexpr int image_side = 28;
constexpr int pixels = image_side * image_side;
constexpr int classes = 10;

/// Where Debian's dataset-fashion-mnist puts the files.
constexpr const char* default_data = "/usr/share/datasets/fashion-mnist";

struct Images {
  std::vector<std::uint8_t> bytes;
  std::vector<std::uint8_t> labels;

  [[nodiscard]] std::size_t size() const { return labels.size(); }
  /// Writes `pixels` values of about zero mean and unit variance.
  void normalise(std::size_t index, float* out) const;
};

struct Dataset {
  Images train;
  Images test;
};

/// Reads the four files, gzipped or not. Where there are none it says so and generates data; where
/// one is missing or damaged it says which and exits.
Dataset load_dataset(const std::string& folder);

struct Batch {
  std::vector<float> inputs;
  std::vector<std::uint8_t> labels;

  [[nodiscard]] int size() const { return static_cast<int>(labels.size()); }
};

/// One pass over the images in an order that `seed` decides. With several shards, each reader of
/// the same seed gets an equal share.
class Reader {
 public:
  Reader(const Images& images, int batch_size, int seed, int shard = 0, int shards = 1);

  /// Returns false after the last batch, which may be short.
  bool next(Batch& batch);
  /// Passes over batches, which must be fewer than are left.
  void skip(std::size_t batches) { taken_ += batches * batch_size_; }

 private:
  const Images& images_;
  std::size_t batch_size_;
  std::vector<std::size_t> order_;
  std::size_t taken_ = 0;
};

}  // namespace example
