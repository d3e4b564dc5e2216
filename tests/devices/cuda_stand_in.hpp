// What a test can ask of the stand-in for CUDA's driver and runtime. It is no GPU: its two devices
// only let time pass. It holds its caller to the rules of CUDA's documentation, and aborts with the
// one that was broken.
#pragma once

struct CudaStandIn {
  int contexts_made = 0;
  int live_events = 0;
  int events_recorded = 0;
  int events_in_legacy_stream = 0;  ///< Each holds up all blocking streams for each other.
  int live_streams_of_driver = 0;
  int profiler_calls = 0;
  int last_error = 0;
  bool is_before_12_5 = false;  ///< It has no cuCtxRecordEvent.
};

CudaStandIn& cuda_stand_in();
