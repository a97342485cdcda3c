#include "fingerprints.h"

#include <string.h>

enum { BAND = 256 }; /* traces at a time, so that their lines stay in the cache from column to column */

/* The same for a value of any type. Small numbers differ in their high bits, but low ones survive a
 * product. No sample gives 0. */
INLINE uint64_t code_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (bits >> 44) ^ (bits >> 29) ^ ~bits;
}

INLINE void take_in(Fingerprint *print, double value) {
    print->low = value < print->low ? value : print->low;
    print->high = value > print->high ? value : print->high;
}

INLINE void add_samples(Fingerprint *prints, const Tile *tile, const uint64_t *keys, SampleType type) {
    for (ptrdiff_t first = 0; first < tile->traces; first += BAND)
        for (ptrdiff_t c = 0; c < tile->columns; c++) {
            Fingerprint own = prints[tile->ids[c]];
            for (ptrdiff_t t = first; t < MIN(first + BAND, tile->traces); t++) {
                double value =
                    real_at(tile->samples + c * tile->column_stride + t * tile->trace_stride, type);
                if (tile->has_missing && value == tile->missing)
                    continue;
                own.print += code_of(value) * keys[t];
                take_in(&own, value);
            }
            prints[tile->ids[c]] = own;
        }
}

/* Simulated samples: bytes whose traces are adjacent, with 255 or nothing for a missing one. */
static void add_bytes(Fingerprint *prints, const Tile *tile, const uint64_t *keys) {
    uint64_t codes[256];
    uint8_t lift = tile->has_missing; /* wraps a missing sample to the bottom */
    for (int value = 0; value < 256; value++)
        codes[value] = value + lift < 256 ? code_of(value) : 0;
    for (ptrdiff_t c = 0; c < tile->columns; c++) {
        const uint8_t *bytes = (const uint8_t *)tile->samples + c * tile->column_stride;
        uint8_t low = 255, lifted = 0;
        for (ptrdiff_t t = 0; t < tile->traces; t++) {
            low = MIN(low, bytes[t]);
            lifted = (uint8_t)(bytes[t] + lift) > lifted ? (uint8_t)(bytes[t] + lift) : lifted;
        }
        uint64_t print = 0;
#pragma GCC unroll 4
        for (ptrdiff_t t = 0; t < tile->traces; t++) {
            print += codes[bytes[t]] * keys[t];
            __asm__("" : "+r"(print)); /* vectors of 64-bit products are slower */
        }
        Fingerprint *own = &prints[tile->ids[c]];
        own->print += print;
        if (lifted >= lift) {
            take_in(own, low);
            take_in(own, lifted - lift);
        }
    }
}

void add_fingerprints(Fingerprint *prints, const Tile *tile, const uint64_t *keys) {
    if (tile->type == U8 && tile->trace_stride == 1 && (!tile->has_missing || tile->missing == 255))
        add_bytes(prints, tile, keys);
    else if (tile->type == I16)
        add_samples(prints, tile, keys, I16);
    else
        add_samples(prints, tile, keys, tile->type);
}
