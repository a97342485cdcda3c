/* Each loop runs over one chunk of fixed length, which compilers turn into straight vector code. */
#include "kernels.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

#define EACH_CHUNK(at, span) for (ptrdiff_t at = (span).begin; at < (span).end; at += CHUNK)
#define EACH_LANE(i) for (int i = 0; i < CHUNK; i++)

/* Reads a value chunk by chunk. One that does not vary is the same chunk again and again. */
typedef struct {
    const uint32_t *words;
    ptrdiff_t moving;
} Reader;

typedef struct {
    _Alignas(64) uint32_t words[CHUNK];
} Chunk;

INLINE Reader reader(Value value, Chunk *spare) {
    if (varies(value))
        return (Reader){vector_of(value)->lane, -1};
    EACH_LANE(i) spare->words[i] = (uint32_t)value;
    return (Reader){spare->words, 0};
}

INLINE const uint32_t *chunk_at(Reader from, ptrdiff_t at) {
    return from.words + (at & from.moving);
}

INLINE void map_chunk(Op op, uint32_t *restrict out, const uint32_t *restrict a, const uint32_t *restrict b,
                      const uint32_t *restrict c) {
    EACH_LANE(i) out[i] = evaluate(op, a[i], b[i], c[i]);
}

INLINE void map(Op op, uint32_t *restrict out, Value a, Value b, Value c, Span span) {
    if (varies(a) && !varies(b | c)) { /* the usual shift or mask by a constant */
        const uint32_t *restrict words = vector_of(a)->lane;
        EACH_CHUNK(at, span) {
            EACH_LANE(i) out[at + i] = evaluate(op, words[at + i], (uint32_t)b, (uint32_t)c);
        }
        return;
    }
    Chunk spare_a, spare_b, spare_c;
    Reader x = reader(a, &spare_a), y = reader(b, &spare_b), z = reader(c, &spare_c);
    EACH_CHUNK(at, span) map_chunk(op, out + at, chunk_at(x, at), chunk_at(y, at), chunk_at(z, at));
}

#define X(name, expression)                                                                                  \
    static void map_##name(uint32_t *restrict out, Value a, Value b, Value c, Span span) {                   \
        map(OP_##name, out, a, b, c, span);                                                                  \
    }
FUNCTIONS(X)
#undef X

#ifdef __AVX512VPOPCNTDQ__
INLINE void distance_chunk(uint8_t *out, const uint32_t *a, const uint32_t *b) {
    __m512i low = _mm512_popcnt_epi32(_mm512_loadu_si512(a) ^ _mm512_loadu_si512(b));
    __m512i high = _mm512_popcnt_epi32(_mm512_loadu_si512(a + 16) ^ _mm512_loadu_si512(b + 16));
    const __m512i lowest_bytes = _mm512_setr_epi64(0x1c1814100c080400, 0x3c3834302c282420, 0x5c5854504c484440,
                                                   0x7c7874706c686460, 0, 0, 0, 0);
    __m512i bytes = _mm512_permutex2var_epi8(low, lowest_bytes, high);
    _mm256_storeu_si256((__m256i *)out, _mm512_castsi512_si256(bytes));
}
#elif defined __AVX2__
/* The distances of eight pairs of words, as a sum for each half word: a table look-up for each nibble. */
INLINE __m256i half_word_distances(const uint32_t *a, const uint32_t *b) {
    const __m256i weights =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    const __m256i nibble = _mm256_set1_epi8(15);
    __m256i x = _mm256_load_si256((const __m256i *)a) ^ _mm256_load_si256((const __m256i *)b);
    __m256i low = _mm256_shuffle_epi8(weights, x & nibble);
    __m256i high = _mm256_shuffle_epi8(weights, _mm256_srli_epi16(x, 4) & nibble);
    return _mm256_maddubs_epi16(_mm256_add_epi8(low, high), _mm256_set1_epi8(1));
}

INLINE __m256i word_distances(const uint32_t *a, const uint32_t *b) {
    __m256i halves = _mm256_packus_epi16(half_word_distances(a, b), half_word_distances(a + 8, b + 8));
    return _mm256_maddubs_epi16(halves, _mm256_set1_epi8(1));
}

INLINE void distance_chunk(uint8_t *out, const uint32_t *a, const uint32_t *b) {
    __m256i bytes = _mm256_packus_epi16(word_distances(a, b), word_distances(a + 16, b + 16));
    __m256i in_order = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    _mm256_storeu_si256((__m256i *)out, in_order);
}
#else
INLINE void distance_chunk(uint8_t *restrict out, const uint32_t *restrict a, const uint32_t *restrict b) {
    EACH_LANE(i) out[i] = (uint8_t)weight(a[i] ^ b[i]);
}
#endif

static void distance(uint8_t *restrict out, Value a, Value b, Span span) {
    Chunk spare_a, spare_b;
    Reader x = reader(a, &spare_a), y = reader(b, &spare_b);
    EACH_CHUNK(at, span) distance_chunk(out + at, chunk_at(x, at), chunk_at(y, at));
}

static void narrow(uint8_t *restrict out, const uint32_t *restrict words, Span span) {
    EACH_CHUNK(at, span) {
        EACH_LANE(i) out[at + i] = (uint8_t)words[at + i];
    }
}

typedef uint8_t Bytes __attribute__((vector_size(CHUNK), aligned(1), may_alias));

static void fill(uint8_t *out, uint8_t sample, Span span) {
    EACH_CHUNK(at, span) * (Bytes *)(out + at) = (Bytes){0} + sample;
}

static void copy(uint8_t *out, const uint8_t *samples, Span span) {
    EACH_CHUNK(at, span) * (Bytes *)(out + at) = *(const Bytes *)(samples + at);
}

static void mark_absent(uint8_t *samples, const uint8_t *absent, Span span) {
    EACH_CHUNK(at, span) * (Bytes *)(samples + at) |= *(const Bytes *)(absent + at);
}

INLINE uint32_t widen(uint8_t absent) {
    return (uint32_t)(int32_t)(int8_t)absent;
}

static void blend(uint32_t *restrict out, Value present, Value others, const uint8_t *restrict absent,
                  Span span) {
    Chunk spare_present, spare_others;
    Reader x = reader(present, &spare_present), y = reader(others, &spare_others);
    EACH_CHUNK(at, span) {
        const uint32_t *restrict a = chunk_at(x, at), *restrict b = chunk_at(y, at);
        EACH_LANE(i) out[at + i] = evaluate(OP_SELECT, b[i], a[i], widen(absent[at + i]));
    }
}

static bool all_equal(const uint32_t *words, uint32_t word, const uint8_t *absent, Span span) {
    EACH_CHUNK(at, span) {
        uint32_t difference = 0;
        EACH_LANE(i) difference |= (words[at + i] ^ word) & ~widen(absent[at + i]);
        if (difference)
            return false;
    }
    return true;
}

static int split(uint8_t *restrict absent, uint8_t *restrict moved, const uint32_t *restrict words,
                 uint32_t word, Span span) {
    int count = 0;
    EACH_CHUNK(at, span) {
        uint8_t in_chunk = 0;
        EACH_LANE(i) {
            uint8_t moves = (uint8_t)((words[at + i] == word ? MISSING : 0) & ~absent[at + i]);
            moved[at + i] = (uint8_t)~moves;
            absent[at + i] |= moves;
            in_chunk += moves & 1;
        }
        count += in_chunk;
    }
    return count;
}

/* The first word of Threefry-2x32-20 (Salmon, Moraes, Dror and Shaw, SC 2011) on the block (counter, 0). */
INLINE uint32_t threefry(uint32_t low, uint32_t high, uint32_t counter) {
    static const int rotations[8] = {13, 15, 26, 6, 17, 29, 16, 24};
    const uint32_t key[3] = {low, high, low ^ high ^ 0x1bd11bda};
    uint32_t x = counter + low, y = high;
#pragma GCC unroll 20
    for (unsigned round = 0; round < 20; round++) {
        x += y;
        y = (y << rotations[round % 8] | y >> (32 - rotations[round % 8])) ^ x;
        if (round % 4 == 3) {
            unsigned injection = round / 4 + 1;
            x += key[injection % 3];
            y += key[(injection + 1) % 3] + injection;
        }
    }
    return x;
}

static void random_words(uint32_t *restrict out, const Keys *restrict keys, Value counter, Span span) {
    Chunk spare;
    Reader counters = reader(counter, &spare);
    EACH_CHUNK(at, span) {
        const uint32_t *restrict count = chunk_at(counters, at);
        EACH_LANE(i) out[at + i] = threefry(keys->low[at + i], keys->high[at + i], count[i]);
    }
}

INLINE int16_t signed_like(int16_t size, int16_t sign) {
    return (int16_t)((size ^ sign >> 15) - (sign >> 15));
}

/* A deviate is the sum of two quantiles, each with the sign of another, so that no two are correlated. */
INLINE void draw_noise(int16_t *restrict out, const Noise *noise, uint64_t key, uint64_t first, int count) {
    uint64_t starts = mix(key + first / NOISE_RUN * GOLDEN);
    const int16_t *restrict from[4];
    for (int i = 0; i < 4; i++)
        from[i] = noise->quantiles + (starts >> 16 * i) % QUANTILES + first % NOISE_RUN;
    EACH_CHUNK(at, ((Span){0, count})) {
        EACH_LANE(i) {
            out[at + i] = (int16_t)(signed_like(from[0][at + i], from[1][at + i]) +
                                    signed_like(from[2][at + i], from[3][at + i]));
        }
    }
}

static void add_noise(int16_t *restrict out, const uint8_t *restrict samples, const Noise *noise,
                      uint64_t key, uint64_t first, int scale, Span span) {
    _Alignas(32) int16_t deviates[LANES + CHUNK];
    for (int done = 0, count; done < span.end; done += count) {
        count = NOISE_RUN - (int)((first + (uint64_t)done) % NOISE_RUN);
        count = count < span.end - done ? count : span.end - done;
        draw_noise(deviates + done, noise, key, first + (uint64_t)done, count);
    }
    const int shift = noise->fraction_bits & 15;
    const int16_t half = (int16_t)(1 << shift >> 1);
    EACH_CHUNK(at, span) {
        EACH_LANE(i) {
            // cppcheck-suppress uninitvar ; the loop above filled the same span
            int16_t rounded = (int16_t)((int16_t)(deviates[at + i] + half) >> shift);
            int16_t noisy = (int16_t)(rounded + samples[at + i] * (int16_t)scale);
            int16_t missing = (int16_t) - (samples[at + i] == MISSING);
            out[at + i] = (int16_t)((noisy & ~missing) | (INT16_MIN & missing));
        }
    }
}

#ifndef KERNELS
#define KERNELS portable_kernels
#endif

const Kernels KERNELS = {
#define X(name, expression) map_##name,
    .function = {FUNCTIONS(X)},
#undef X
    .distance = distance,
    .narrow = narrow,
    .fill = fill,
    .copy = copy,
    .mark_absent = mark_absent,
    .blend = blend,
    .all_equal = all_equal,
    .split = split,
    .random = random_words,
    .add_noise = add_noise,
};
