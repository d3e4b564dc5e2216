# An example whose libraries are missing is left out, and its tests report themselves skipped.
stepmeter_program(quickstart quickstart/main.cpp)
add_executable(tutorial tutorial/train.cpp)
stepmeter_own_flags(tutorial)

find_package(ZLIB QUIET)
find_library(STEPMETER_BLAS openblas DOC "The examples' library of CBLAS functions")
find_path(STEPMETER_CBLAS_INCLUDE_DIR cblas.h PATH_SUFFIXES openblas)
if(ZLIB_FOUND)
  add_library(example_data STATIC common/dataset.cpp)
  stepmeter_own_target(example_data)
  target_include_directories(example_data PUBLIC .)
  target_link_libraries(example_data PRIVATE ZLIB::ZLIB)
endif()

if(ZLIB_FOUND AND STEPMETER_BLAS AND STEPMETER_CBLAS_INCLUDE_DIR)
  add_library(example_network STATIC common/network.cpp)
  stepmeter_own_target(example_network)
  target_include_directories(example_network SYSTEM PRIVATE ${STEPMETER_CBLAS_INCLUDE_DIR})
  target_link_libraries(example_network PUBLIC example_data)

  stepmeter_program(fashion_mnist fashion_mnist/main.cpp)
  target_link_libraries(fashion_mnist PRIVATE example_network ${STEPMETER_BLAS})

  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
  if(MPI_CXX_FOUND)
    stepmeter_program(mpi_mnist mpi/main.cpp)
    target_link_libraries(mpi_mnist PRIVATE example_network ${STEPMETER_BLAS} MPI::MPI_CXX)
  endif()
else()
  message(STATUS "stepmeter: fashion_mnist is left out; it needs OpenBLAS and zlib")
endif()

# Its CUDA twin is built with nvcc alone; see docs/devices.md.
find_package(OpenCL QUIET)
if(OpenCL_FOUND)
  stepmeter_program(streams streams/opencl.cpp)
  target_include_directories(streams PRIVATE .)
  target_link_libraries(streams PRIVATE OpenCL::OpenCL)
endif()

find_path(STEPMETER_DLIB_INCLUDE_DIR dlib/optimization.h)
find_library(STEPMETER_DLIB dlib)
if(ZLIB_FOUND AND STEPMETER_DLIB_INCLUDE_DIR AND STEPMETER_DLIB AND STEPMETER_BLAS)
  stepmeter_program(dlib_softmax dlib/main.cpp)
  target_include_directories(dlib_softmax SYSTEM PRIVATE ${STEPMETER_DLIB_INCLUDE_DIR})
  target_link_libraries(dlib_softmax PRIVATE example_data ${STEPMETER_DLIB} ${STEPMETER_BLAS})
endif()

find_path(STEPMETER_XGBOOST_INCLUDE_DIR xgboost/c_api.h)
find_library(STEPMETER_XGBOOST xgboost)
if(ZLIB_FOUND AND STEPMETER_XGBOOST_INCLUDE_DIR AND STEPMETER_XGBOOST)
  stepmeter_program(xgboost_mnist xgboost/main.c)
  target_include_directories(xgboost_mnist SYSTEM PRIVATE ${STEPMETER_XGBOOST_INCLUDE_DIR})
  target_link_libraries(xgboost_mnist PRIVATE ${STEPMETER_XGBOOST} ZLIB::ZLIB)
endif()

# Not find_package(Torch), which changes the flags of every target in the project.
find_path(STEPMETER_TORCH_INCLUDE_DIR torch/csrc/api/include/torch/torch.h
  HINTS ${Torch_ROOT} PATH_SUFFIXES include)
find_library(STEPMETER_TORCH_CPU torch_cpu HINTS ${Torch_ROOT} PATH_SUFFIXES lib)
if(ZLIB_FOUND AND STEPMETER_TORCH_INCLUDE_DIR AND STEPMETER_TORCH_CPU)
  get_filename_component(torch_lib ${STEPMETER_TORCH_CPU} DIRECTORY)
  add_executable(libtorch_mnist libtorch/main.cpp)
  stepmeter_own_target(libtorch_mnist) # Header-only, beside LibTorch's own fmt.
  target_compile_features(libtorch_mnist PRIVATE cxx_std_20)
  target_include_directories(libtorch_mnist SYSTEM PRIVATE
    ${STEPMETER_TORCH_INCLUDE_DIR} ${STEPMETER_TORCH_INCLUDE_DIR}/torch/csrc/api/include)
  # Its folder may also hold a newer libstdc++ that it needs.
  target_link_options(libtorch_mnist PRIVATE -L${torch_lib} LINKER:-rpath,${torch_lib})
  target_link_libraries(libtorch_mnist PRIVATE example_data torch_cpu c10)
else()
  message(STATUS "stepmeter: libtorch_mnist is left out; -DTorch_ROOT=DIR names a LibTorch")
endif()
