/* A trainer in C99. */
#include <stepmeter/stepmeter.h>

int main(void) {
  stepmeter_meter* meter = stepmeter_open(NULL);
  for (int batch = 0; batch < 30; ++batch) {
    stepmeter_step_begin(meter, 32);
    stepmeter_phase_begin(meter, "forward");
    stepmeter_phase_end(meter);
    stepmeter_metric(meter, "loss", 0.5);
    stepmeter_step_end(meter);
  }
  stepmeter_close(meter, STEPMETER_OK);
  return 0;
}
