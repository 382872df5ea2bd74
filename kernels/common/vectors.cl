// Basics for fast vector code. PoCL leaves built-in functions as calls unless told to flatten them, and its
// library converts and loads vectors piecemeal, so on CPUs those are asked of clang directly.
// Both operands of min, max and clamp are written as vectors, since Oclgrind misreads a scalar there.

#include "common/extensions.cl"

#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#if USES_IMAGES
#define FLATTEN  // its image functions are so long that flattening them makes a build ten times slower
#else
#define FLATTEN __attribute__((flatten))
#endif
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define CONVERT(type, value) __builtin_convertvector(value, type)
#define LOAD_UNALIGNED(type, n, pointer) \
    ({ typedef type##n __attribute__((aligned(1))) loose; *(const __global loose *)(pointer); })
#define STORE_UNALIGNED(type, n, pointer, value) \
    ({ typedef type##n __attribute__((aligned(1))) loose; *(__global loose *)(pointer) = (value); })
#define PREFETCH(pointer) __builtin_prefetch((const void *)(size_t)(pointer), 0, 2)
#else
#define FLATTEN
#define UNLIKELY(condition) (condition)
#define CONVERT(type, value) convert_##type(value)
#define LOAD_UNALIGNED(type, n, pointer) vload##n(0, pointer)
#define STORE_UNALIGNED(type, n, pointer, value) vstore##n(value, 0, pointer)
#if PTX_PREFETCH
#define PREFETCH(pointer) asm volatile("prefetch.global.L2 [%0];" ::"l"(pointer))
#else
#define PREFETCH(pointer)
#endif
#endif

// Hints that an element will soon be read. On a CPU it may lie outside the buffer.
#define PREFETCH_AT(buffer, index) PREFETCH(buffer + (index))

// Makes the compiler hold a value in a register of that kind, and forget how it was computed.
#if defined(__clang__) && defined(__x86_64__) && defined(__AVX__)
#define OPAQUE(kind, value) __asm__("" : "+" kind(value))
#else
#define OPAQUE(kind, value)
#endif

// Points at several elements of a buffer. All other accesses are written buffer[index]; a checked device tests both.
#ifndef SPAN
#define SPAN(buffer, index, count) (buffer + (index))
// Moves an offset that several accesses share into their pointer. LLVM would else add it to each index anew.
#define REBASE(buffer, offset) { buffer += offset; offset = 0; OPAQUE("r", buffer); }
#else
#define REBASE(buffer, offset)
#endif

// This marks a function that is called from several places, and takes long to build.
#define NOINLINE static __attribute__((noinline)) FLATTEN

#define INLINE static inline __attribute__((always_inline)) FLATTEN
