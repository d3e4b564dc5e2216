// The names of functions, and whether two builds have the same code for one.
#include "stacks/names.hpp"

#include "stacks/code_hash.hpp"
#include "support/process.hpp"

using namespace stepmeter::cli;

TEST_CASE("a symbol is shortened to the name that its author wrote") {
  for (const auto& [symbol, name] : test::Variables{
           {"col2im_cpu", "col2im_cpu"},
           {"gemm_nn._omp_fn.0", "gemm_nn"},
           {"gemm_nn.part.0.cold", "gemm_nn"},
           {"memcpy@@GLIBC_2.14", "memcpy"},
           {"_ZNK5model5LayerIfE8multiplyEi", "model::Layer::multiply"},
           {"_ZN5model9normaliseEi._omp_fn.0", "model::normalise"},
           {"_ZN12_GLOBAL__N_14workEi", "work"},
           {"_Z3sumIfET_RKSt6vectorIS0_SaIS0_EE", "sum"},
           {"_Z4nameB5cxx11v", "name"},
           {"_ZZ4mainENKUlvE_clEv", "main::lambda"},
           {"_ZN6TensorlsEi", "Tensor::operator<<"},
           {"_ZN6TensorclEii", "Tensor::operator()"},
           {"_ZN6TensorD2Ev", "Tensor::~Tensor"},
           {"_ZNSt6thread11_State_implINS_8_InvokerISt5tupleIJZ4mainEUlvE_EEEEE6_M_runEv",
            "main::lambda"},
           {"_Znwm", "operator new"},
           {"_Z99cut", "_Z99cut"}}) {
    const std::string expected = name;
    CHECK(short_name(symbol) == expected);
  }
}

TEST_CASE("the standard library, the meter and the runtimes are not the user's code") {
  CHECK(owner_of_name(short_name("_ZNSt6vectorIfSaIfEE6resizeEm")) == CodeOwner::runtime);
  CHECK(owner_of_name("stepmeter_step_end") == CodeOwner::runtime);
  CHECK(owner_of_name("at::Tensor::item") == CodeOwner::library);
  CHECK(owner_of_name("stdev") == CodeOwner::user);
  CHECK(owner_of_file("/usr/lib/x86_64-linux-gnu/libz.so.1") == CodeOwner::library);
  CHECK(owner_of_file("/opt/conda/lib/libopenblasp-r0.3.30.so") == CodeOwner::runtime);
  CHECK(owner_of_file("/venv/numpy.libs/libscipy_openblas64_-56d6093b.so") == CodeOwner::runtime);
  CHECK(owner_of_file("/srv/build/libdarknet.so") == CodeOwner::user);
  CHECK(owner_of_file("/srv/build/libtorchnet.so") == CodeOwner::user);
  CHECK(owner_of_file("/usr/libexec/train") == CodeOwner::user);
}

TEST_CASE("code that has only moved is the same, and code with another constant is not") {
  // mov eax, CONSTANT; call DISTANCE; ret
  const auto hash = [](char constant, char distance, std::uint64_t address) {
    return code_hash({'\xb8', constant, 0, 0, 0, '\xe8', distance, 1, 0, 0, '\xc3'}, address,
                     {0x1000, 0x9000}, {0x1000, 0x5000});
  };
  CHECK(hash(7, 0x10, 0x2000) == hash(7, 0x70, 0x2060));
  CHECK(hash(7, 0x10, 0x2000) != hash(8, 0x10, 0x2000));
}
