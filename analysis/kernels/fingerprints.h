/* Tells columns apart without keeping them. */
#ifndef FINGERPRINTS_H
#define FINGERPRINTS_H

#include "tile.h"

typedef struct {
    uint64_t print; /* the sum of each sample's code times its trace's key */
    double low, high;
} Fingerprint;

/* Adds each column of a tile to the fingerprint that has its id. */
void add_fingerprints(Fingerprint *prints, const Tile *tile, const uint64_t *keys);

#endif
