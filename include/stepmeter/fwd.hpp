// Declares Meter, its scopes and its options, for headers that only pass them by reference.
#pragma once

#include "stepmeter/api/version.hpp"

STEPMETER_NAMESPACE_BEGIN

class Meter;
class Step;
class Phase;
class Reading;
class Span;
class Pause;
class ManualClock;
struct Options;
struct Run;
struct Interval;
struct Summary;

STEPMETER_NAMESPACE_END
