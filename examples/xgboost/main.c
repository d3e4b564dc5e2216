/* Boosts trees on Fashion-MNIST with XGBoost, in C: one step for each round.
 * Usage: xgboost_mnist [ROUNDS [IMAGES [FOLDER]]] */
#include <stdio.h>
#include <stdlib.h>
#include <stepmeter/stepmeter.h>
#include <xgboost/c_api.h>
#include <zlib.h>

enum { pixels = 28 * 28, test_images = 2000, rounds_per_evaluation = 10 };

/* A run that is never closed is logged as incomplete, so an error may simply exit. */
static void check(int result) {
  if (result == 0) return;
  fprintf(stderr, "%s\n", XGBGetLastError());
  exit(1);
}

/* The first `count` bytes after the header of a gzipped IDX file. */
static float* read_values(const char* folder, const char* set, const char* kind, long header,
                          size_t count) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s-%s-ubyte.gz", folder, set, kind);
  gzFile file = gzopen(path, "rb");
  float* values = malloc(count * sizeof *values);
  int byte = file != NULL && values != NULL && gzseek(file, header, SEEK_SET) == header ? 0 : -1;
  for (size_t at = 0; at < count && byte >= 0; ++at) values[at] = (float)(byte = gzgetc(file));
  if (byte < 0) {
    fprintf(stderr, "%s: cannot read %zu values. Debian's dataset-fashion-mnist has the files\n",
            path, count);
    exit(2);
  }
  gzclose(file);
  return values;
}

static DMatrixHandle read_set(const char* folder, const char* set, size_t images) {
  float* inputs = read_values(folder, set, "images-idx3", 16, images * pixels);
  float* labels = read_values(folder, set, "labels-idx1", 8, images);
  DMatrixHandle matrix = NULL;
  check(XGDMatrixCreateFromMat(inputs, images, pixels, 0, &matrix));
  check(XGDMatrixSetFloatInfo(matrix, "label", labels, images));
  free(inputs);
  free(labels);
  return matrix;
}

static double accuracy(BoosterHandle booster, DMatrixHandle set) {
  bst_ulong count = 0;
  const float* guesses = NULL;
  const float* labels = NULL;
  check(XGBoosterPredict(booster, set, 0, 0, 0, &count, &guesses));
  check(XGDMatrixGetFloatInfo(set, "label", &count, &labels));
  double right = 0;
  for (bst_ulong at = 0; at < count; ++at) right += (int)guesses[at] == (int)labels[at];
  return right / (double)count;
}

int main(int argc, char** argv) {
  const long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 30;
  const long images = argc > 2 ? strtol(argv[2], NULL, 10) : 10000;
  const char* folder = argc > 3 ? argv[3] : "/usr/share/datasets/fashion-mnist";
  if (rounds < 1 || rounds > 1000000 || images < 1 || images > 60000) {
    fprintf(stderr, "Usage: %s [ROUNDS [IMAGES, up to 60000 [FOLDER]]]\n", argv[0]);
    return 2;
  }
  DMatrixHandle sets[] = {read_set(folder, "train", (size_t)images),
                          read_set(folder, "t10k", test_images)};
  BoosterHandle booster = NULL;
  check(XGBoosterCreate(sets, 2, &booster));
  const char* parameters[][2] = {{"objective", "multi:softmax"},
                                 {"num_class", "10"},
                                 {"tree_method", "hist"},
                                 {"max_depth", "4"},
                                 {"max_bin", "16"}};
  for (size_t at = 0; at < sizeof parameters / sizeof *parameters; ++at)
    check(XGBoosterSetParam(booster, parameters[at][0], parameters[at][1]));

  stepmeter_options options = stepmeter_default_options();
  options.name = "xgboost";
  options.unit = "images";
  options.warmup_steps = 2;
  options.log_every = 2;
  options.total_steps = rounds;
  stepmeter_meter* meter = stepmeter_open(&options);

  for (int round = 1; round <= rounds && !stepmeter_done(meter); ++round) {
    stepmeter_step_begin(meter, images);
    check(XGBoosterUpdateOneIter(booster, round - 1, sets[0]));
    stepmeter_step_end(meter);
    if (round % rounds_per_evaluation != 0 && round != rounds) continue;
    stepmeter_pause_begin(meter, "eval");
    stepmeter_metric(meter, "accuracy", accuracy(booster, sets[1]));
    stepmeter_pause_end(meter);
  }
  stepmeter_close(meter, STEPMETER_OK);

  check(XGBoosterFree(booster));
  check(XGDMatrixFree(sets[0]));
  check(XGDMatrixFree(sets[1]));
  return 0;
}
