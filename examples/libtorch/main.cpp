// A convolutional network on Fashion-MNIST with LibTorch's multi-worker loader. The lines that
// end in "metered" are all that stepmeter adds or changes.
#include <torch/data.h>
#include <torch/nn.h>
#include <torch/optim.h>
#include <torch/utils.h>

#include <cstdio>
#include <stepmeter/stepmeter.hpp>  // metered

#include "common/arguments.hpp"
#include "common/dataset.hpp"

namespace {

class TorchImages : public torch::data::Dataset<TorchImages> {
 public:
  explicit TorchImages(const example::Images& images) : images_(&images) {}

  torch::data::Example<> get(std::size_t index) override {
    torch::Tensor image = torch::empty({1, example::image_side, example::image_side});
    images_->normalise(index, image.data_ptr<float>());
    return {image, torch::scalar_tensor(images_->labels[index], torch::kLong)};
  }

  [[nodiscard]] std::optional<std::size_t> size() const override { return images_->size(); }

 private:
  const example::Images* images_;
};

auto make_loader(const example::Images& images, const example::Arguments& arguments) {
  const auto options =
      torch::data::DataLoaderOptions(static_cast<std::size_t>(arguments.number("--batch", 1)))
          .workers(static_cast<std::size_t>(arguments.number("--workers", 0)));
  return torch::data::make_data_loader(TorchImages(images).map(torch::data::transforms::Stack<>()),
                                       options);
}

template <class Loader>
double count_right(torch::nn::Sequential& model, Loader& loader) {
  const torch::NoGradGuard no_gradients;
  double right = 0;
  for (const torch::data::Example<>& batch : loader) {
    right += model->forward(batch.data).argmax(1).eq(batch.target).sum().item<double>();
  }
  return right;
}

}  // namespace

int main(int argc, char** argv) {
  const example::Arguments arguments(argc, argv,
                                     {{"--data", example::default_data},
                                      {"--epochs", "1"},
                                      {"--batch", "64"},
                                      {"--workers", "2"}});
  const int epochs = arguments.number("--epochs", 1);
  const example::Dataset data = example::load_dataset(arguments.text("--data"));
  const auto train_loader = make_loader(data.train, arguments);
  const auto test_loader = make_loader(data.test, arguments);

  namespace nn = torch::nn;
  torch::manual_seed(1);
  nn::Sequential model(nn::Conv2d(1, 8, 5), nn::ReLU(), nn::MaxPool2d(2), nn::Conv2d(8, 16, 5),
                       nn::ReLU(), nn::MaxPool2d(2), nn::Flatten(),
                       nn::Linear(16 * 4 * 4, example::classes));
  torch::optim::SGD optimizer(model->parameters(), torch::optim::SGDOptions(0.02).momentum(0.9));

  auto meter = stepmeter::open();                                   // metered
  for (int epoch = 1; epoch <= epochs && !meter.done(); ++epoch) {  // metered
    for (auto&& [step, batch] : meter.steps(*train_loader)) {       // metered
      step.add(batch.data.size(0));                                 // metered
      optimizer.zero_grad();
      const torch::Tensor loss =
          nn::functional::cross_entropy(model->forward(batch.data), batch.target);
      loss.backward();
      optimizer.step();
      if (step.logs()) step.metric("loss", loss.item<float>());  // metered
    }
    std::printf("epoch %d: test accuracy %.2f%%\n", epoch,
                100 * count_right(model, *test_loader) / static_cast<double>(data.test.size()));
  }
}
