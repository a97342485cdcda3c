/* Small arithmetic for compiled code, which on the Cortex-M4 means public values only. */
#ifndef MASKING_INTEGERS_H
#define MASKING_INTEGERS_H

#include <stdbool.h>
#include <stdint.h>

/* a - b, for a below the modulus and b up to it; a modulus of 0 stands for 2^32. It does not branch. */
static inline uint32_t sub_mod(uint32_t a, uint32_t b, uint32_t modulus) {
    uint64_t difference = (uint64_t)a - b;
    return (uint32_t)difference + ((uint32_t)(difference >> 32) & modulus);
}

static inline uint32_t add_mod(uint32_t a, uint32_t b, uint32_t modulus) {
    return sub_mod(a, modulus - b, modulus);
}

/* 2^width - 1, for a width from 0 to 32 */
static inline uint32_t low_bits(unsigned width) {
    return width < 32 ? (UINT32_C(1) << width) - 1 : UINT32_MAX;
}

/* The least width with 2^width >= value; a value of 0 stands for 2^32. */
static inline unsigned ceil_log2(uint32_t value) {
    return value == 1 ? 0 : 32 - (unsigned)__builtin_clz(value - 1);
}

static inline bool is_power_of_two(uint32_t value) {
    return (value & (value - 1)) == 0;
}

#endif
