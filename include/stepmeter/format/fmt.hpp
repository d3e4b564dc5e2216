// Includes fmt: header-only, unless the program has chosen how to use it.
#pragma once

#if defined(FMT_VERSION) || defined(FMT_HEADER_ONLY) || defined(FMT_SHARED) || \
    defined(STEPMETER_LINKED_FMT)
#include <fmt/format.h>
#else
#define FMT_HEADER_ONLY 1
#include <fmt/format.h>
#undef FMT_HEADER_ONLY
#endif
