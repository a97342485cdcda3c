/* Dot products of columns of 7-bit samples, for the screen of pairs. */
#ifndef GRAM_H
#define GRAM_H

#include "table.h"

enum { STRIP = 32, QUAD = 4 };

/* Four consecutive traces of each of a strip of columns. */
typedef uint8_t Quads[STRIP][QUAD];

/* `a` and `b` are (strips, depth) of Quads. Adds to `dots`, which is (columns of a, columns of b). */
void add_gram(const Quads *a, ptrdiff_t a_strips, const Quads *b, ptrdiff_t b_strips, ptrdiff_t depth,
              double *dots, Vectors vectors);

#endif
