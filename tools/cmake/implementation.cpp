// The one source file of stepmeter::compiled.
#include <stepmeter/implementation.hpp>
