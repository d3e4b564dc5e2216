/* How the source file that opens a meter is compiled, for its log. This is C99 and C++. */
#ifndef STEPMETER_API_BUILD_H
#define STEPMETER_API_BUILD_H

#if defined(__clang__)
#define STEPMETER_COMPILER "clang " __clang_version__
#elif defined(__GNUC__)
#define STEPMETER_COMPILER "gcc " __VERSION__
#else
#define STEPMETER_COMPILER "unknown"
#endif

/* MSVC does not tell whether it optimises. */
#if defined(__OPTIMIZE__) || (defined(_MSC_VER) && !defined(_DEBUG))
#define STEPMETER_OPTIMISED 1
#else
#define STEPMETER_OPTIMISED 0
#endif

/* Marks what the compiled library exports. */
#if defined(__GNUC__) && !defined(_WIN32)
#define STEPMETER_EXPORT __attribute__((visibility("default")))
#else
#define STEPMETER_EXPORT
#endif

#endif
