// What a test can ask of the stand-in for CUDA's runtime. It is no GPU: it only holds its caller to
// the rules of CUDA's documentation, and aborts with the one that was broken.
#pragma once

struct CudaStandIn {
  int contexts_made = 0;
  int live_events = 0;
  int profiler_calls = 0;
  int last_error = 0;
  bool capturing = false;
  float now_ms = 0;  ///< The time that an event gets.
};

CudaStandIn& cuda_stand_in();
