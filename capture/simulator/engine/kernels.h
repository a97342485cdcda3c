/* The loops over lanes. kernels.c is compiled once for each instruction set. */
#pragma once

#include "microcode.h"

/* A 64-bit key for each lane. */
typedef struct {
    uint32_t low[LANES], high[LANES];
} Keys;

enum { QUANTILES = 1 << 14, NOISE_RUN = 512, NOISE_WORDS = QUANTILES + NOISE_RUN + CHUNK + 1 };

/* What noise.py makes. Each run of consecutive traces reads four stretches of it for each column. */
typedef struct {
    int16_t quantiles[NOISE_WORDS - 1]; /* shuffled, and then their start once more */
    int16_t fraction_bits;
} Noise;

/* `absent` arrays hold MISSING for a lane that takes no part, and 0 for the others. */
typedef struct {
    void (*function[FUNCTION_COUNT])(uint32_t *out, Value a, Value b, Value c, Span span);
    void (*distance)(uint8_t *out, Value a, Value b, Span span);
    void (*narrow)(uint8_t *out, const uint32_t *words, Span span);
    void (*fill)(uint8_t *out, uint8_t sample, Span span);
    void (*copy)(uint8_t *out, const uint8_t *samples, Span span);
    void (*mark_absent)(uint8_t *samples, const uint8_t *absent, Span span);
    void (*blend)(uint32_t *out, Value present, Value others, const uint8_t *absent, Span span);
    bool (*all_equal)(const uint32_t *words, uint32_t word, const uint8_t *absent, Span span);
    /* Moves the lanes that hold `word` from `absent`'s set to `moved`'s, and counts them. */
    int (*split)(uint8_t *absent, uint8_t *moved, const uint32_t *words, uint32_t word, Span span);
    void (*random)(uint32_t *out, const Keys *keys, Value counter, Span span);
    /* Lane 0 is the trace `first`. */
    void (*add_noise)(int16_t *out, const uint8_t *samples, const Noise *noise, uint64_t key, uint64_t first,
                      int scale, Span span);
} Kernels;

extern const Kernels portable_kernels, avx2_kernels, avx512_kernels;
