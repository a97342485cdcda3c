#include "gram.h"

#include <string.h>

#ifdef __x86_64__
#include "avx2.h"
#endif

enum { RUN = 512 }; /* Quads of a strip at a time: those of a few strips stay in the second-level cache */

/* A kernel multiplies two strips. */
typedef int32_t Square[STRIP][STRIP];

static void portable_square(const Quads *a, const Quads *b, int depth, Square square) {
    enum { SPAN = 64 };
    memset(square, 0, sizeof(Square));
    for (int first = 0; first < depth; first += SPAN) {
        int16_t x[STRIP][SPAN * QUAD] = {0}, y[STRIP][SPAN * QUAD] = {0};
        for (int k = 0; k < SPAN && first + k < depth; k++)
            for (int i = 0; i < STRIP; i++)
                for (int q = 0; q < QUAD; q++) {
                    x[i][k * QUAD + q] = a[first + k][i][q];
                    y[i][k * QUAD + q] = b[first + k][i][q];
                }
        for (int i = 0; i < STRIP; i++)
            for (int j = 0; j < STRIP; j++)
                for (int k = 0; k < SPAN * QUAD; k++)
                    square[i][j] += x[i][k] * y[j][k];
    }
}

#ifdef __x86_64__
INLINE int32_t quad_at(const uint8_t *bytes) {
    int32_t quad;
    memcpy(&quad, bytes, QUAD);
    return quad;
}

/* Two products of 7-bit numbers do not saturate 16 bits. */
AVX2 static void avx2_square(const Quads *a, const Quads *b, int depth, Square square) {
    typedef int32_t Lanes __attribute__((vector_size(32)));
    enum { ROWS = 2, WIDTH = 8 };
    for (int row = 0; row < STRIP; row += ROWS) {
        Lanes sums[ROWS][STRIP / WIDTH] = {0};
        for (int k = 0; k < depth; k++)
            for (int i = 0; i < ROWS; i++)
                for (int j = 0; j < STRIP / WIDTH; j++) {
                    Vector x = _mm256_set1_epi32(quad_at(a[k][row + i]));
                    Vector halves = _mm256_maddubs_epi16(x, load(b[k][j * WIDTH]));
                    sums[i][j] += (Lanes)_mm256_madd_epi16(halves, _mm256_set1_epi16(1));
                }
        for (int i = 0; i < ROWS; i++)
            for (int j = 0; j < STRIP / WIDTH; j++)
                _mm256_storeu_si256((void *)&square[row + i][j * WIDTH], (Vector)sums[i][j]);
    }
}

/* In assembly, since GCC copies each sum to and fro around the intrinsic. */
#define ADD_DOTS(sum, x, y) __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(x), "v"(y))

__attribute__((target("avx512f,avx512vnni"))) static void vnni_square(const Quads *a, const Quads *b,
                                                                      int depth, Square square) {
    enum { ROWS = 8, WIDTH = 16 };
    for (int row = 0; row < STRIP; row += ROWS) {
        __m512i left[ROWS], right[ROWS];
#pragma GCC unroll 8
        for (int i = 0; i < ROWS; i++)
            left[i] = right[i] = _mm512_setzero_si512();
        for (int k = 0; k < depth; k++) {
            __m512i low = _mm512_loadu_si512(b[k][0]), high = _mm512_loadu_si512(b[k][WIDTH]);
#pragma GCC unroll 8
            for (int i = 0; i < ROWS; i++) {
                __m512i x = _mm512_set1_epi32(quad_at(a[k][row + i]));
                ADD_DOTS(left[i], x, low);
                ADD_DOTS(right[i], x, high);
            }
        }
#pragma GCC unroll 8
        for (int i = 0; i < ROWS; i++) {
            _mm512_storeu_si512(square[row + i], left[i]);
            _mm512_storeu_si512(square[row + i] + WIDTH, right[i]);
        }
    }
}
#endif

typedef void Kernel(const Quads *a, const Quads *b, int depth, Square square);

void add_gram(const Quads *a, ptrdiff_t a_strips, const Quads *b, ptrdiff_t b_strips, ptrdiff_t depth,
              double *dots, Vectors vectors) {
    Kernel *kernel = portable_square;
#ifdef __x86_64__
    kernel = vectors == WITH_AVX512 ? vnni_square : vectors ? avx2_square : kernel;
#else
    (void)vectors;
#endif
    for (ptrdiff_t first = 0; first < depth; first += RUN)
        for (ptrdiff_t i = 0; i < a_strips; i++)
            for (ptrdiff_t j = 0; j < b_strips; j++) {
                Square square;
                kernel(a + i * depth + first, b + j * depth + first, (int)MIN(RUN, depth - first), square);
                for (int row = 0; row < STRIP; row++)
                    for (int column = 0; column < STRIP; column++)
                        dots[((i * STRIP + row) * b_strips + j) * STRIP + column] += square[row][column];
            }
}
