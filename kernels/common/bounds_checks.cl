// This goes before every kernel on a checked device. A buffer there lies between two guard zones, and the words
// just before it hold its length and its first fault. bounds_checks.py sends every access through here.

typedef struct { long bytes, index; int faults, unused[3]; } Header;

// Returns `index` if `count` elements from there lie in the buffer; else 0, which is harmless.
// If it were inlined at every access, a build would take minutes.
static __attribute__((noinline)) long checked_index(const __global void *buffer, long index, int count, int element_bytes)
{
    __global Header *header = (__global Header *)buffer - 1;
    if (index >= 0 && (index + count) * element_bytes <= header->bytes)
        return index;
    if (atomic_xchg(&header->faults, 1) == 0)
        header->index = index * element_bytes;
    return 0;
}

#define CHECKED(buffer, index, count) checked_index(buffer, index, count, (size_t)(buffer + 1) - (size_t)buffer)
#define SPAN(buffer, index, count) (buffer + CHECKED(buffer, index, count))
