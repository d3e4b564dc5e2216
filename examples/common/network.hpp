// A network with one hidden layer, trained by SGD with momentum on BLAS.
#pragma once

#include <array>
#include <vector>

#include "common/dataset.hpp"

namespace example {

class Network {
 public:
  explicit Network(int hidden);

  /// Returns the mean cross-entropy.
  float forward(const Batch& batch);
  /// Follows `forward` on the same batch.
  void backward(const Batch& batch);
  void update(float learning_rate);

  /// The share of the images that it classifies rightly.
  double accuracy(const Images& images);

  /// All in one array, ready to be averaged over ranks.
  std::vector<float>& gradients() { return gradients_; }

  /// All that a checkpoint must hold.
  std::array<std::vector<float>*, 2> state() { return {&parameters_, &velocities_}; }

  /// The lengths of the weights and biases, in the order of that array.
  [[nodiscard]] std::vector<int> variable_sizes() const {
    return {first_.inputs * first_.outputs, first_.outputs, second_.inputs * second_.outputs,
            second_.outputs};
  }

  /// Of a forward and a backward pass, counting the matrix products only.
  [[nodiscard]] double flops_per_sample() const;

 private:
  /// Where a layer's weights (inputs by outputs) and then its biases lie in the arrays.
  struct Layer {
    int inputs;
    int outputs;
    int offset;

    [[nodiscard]] int biases() const { return offset + inputs * outputs; }
    [[nodiscard]] int end() const { return biases() + outputs; }
  };

  void apply(const Layer& layer, const std::vector<float>& in, int rows, std::vector<float>& out);
  void differentiate(const Layer& layer, const std::vector<float>& in, int rows,
                     const std::vector<float>& errors);

  Layer first_;
  Layer second_;
  std::vector<float> parameters_;
  std::vector<float> gradients_;
  std::vector<float> velocities_;
  std::vector<float> hidden_;
  std::vector<float> hidden_errors_;
  std::vector<float> outputs_;  ///< Probabilities after `forward`, errors after `backward`.
};

}  // namespace example
