#include "masking/masks.h"

#include "masking/declassify.h"
#include "masking/integers.h"
#include "masking/rows.h"

/* A sound source fails a draw less than half of the time, so this many in a row mean that it is broken. */
enum { MOST_REJECTIONS = 128 };
/* A shorter draw gains nothing from sample_fields. */
enum { FEWEST_FIELDS = 16 };

void masks_init(masks *context, masks_source *source, void *state) {
    *context = (masks){.draw = masks_sample,
                       .draw_nonce = masks_sample,
                       .declassify = declassify,
                       .source = source,
                       .state = state};
}

/* A source is stuck if it ends on three equal words, which chance does once in 2^64 calls. The test also
 * scrubs whatever the source left in the core, before compiled code can spill it. */
static inline bool fetch(masks *context, uint32_t *words, size_t count) {
    return !context->failed && context->source(context->state, words, count) == 0 &&
           !row_repeats(words, count);
}

/* Cuts each word into as many fields as it holds. The words lie where the first fields will. */
static bool sample_bits(masks *context, uint32_t *out, size_t count, unsigned width) {
    size_t fields = 32 / width, words = (count + fields - 1) / fields;
    if (!fetch(context, out, words))
        return false;
    unsigned shift = width;
    for (size_t start = words; start < count; start += words, shift += width)
        row_shift(out + start, out, count - start < words ? count - start : words, shift);
    row_mask(out, out, count, low_bits(width));
    return true;
}

/* Lemire's method: every residue keeps exactly floor(2^32 / modulus) of the words. */
static bool sample_residues(masks *context, uint32_t *out, size_t count, uint32_t modulus) {
    uint32_t threshold = -modulus % modulus;
    if (!fetch(context, out, count))
        return false;
    size_t done = row_to_residues(out, count, modulus, threshold);
    for (unsigned rejections = 1; done < count; rejections++) {
        if (rejections == MOST_REJECTIONS || !fetch(context, out + done, 1))
            return false;
        size_t accepted = row_to_residues(out + done, count - done, modulus, threshold);
        done += accepted;
        if (accepted)
            rejections = 0;
    }
    return true;
}

/* Whether a field of at most 24 bits is a residue so often that four can be kept or dropped together. */
static bool suits_fields(uint32_t modulus) {
    return modulus < 1 << 24 && (UINT32_C(1) << ceil_log2(modulus)) - modulus <= modulus / 256;
}

/* Four residues from three words. A group that is dropped whole leaves the others uniform. The words start a
 * quarter of the way in, and each group gains one on them, so the gap counts the groups left. */
static bool sample_fields(masks *context, uint32_t *out, size_t groups, uint32_t modulus) {
    uint32_t *words = out + groups;
    if (!fetch(context, words, 3 * groups))
        return false;
    for (unsigned rejections = 1;; rejections++) {
        size_t accepted = row_to_fields(out, words, (size_t)(words - out), modulus);
        out += 4 * accepted;
        words += 3 * accepted;
        if (out == words)
            return true;
        if (accepted)
            rejections = 1;
        if (rejections == MOST_REJECTIONS || !fetch(context, words, 3))
            return false;
    }
}

/* Apart, so that a draw of whole words does not pay for its registers. */
__attribute__((noinline)) static bool sample_below(masks *context, uint32_t *out, size_t count,
                                                   uint32_t modulus) {
    if (count == 0 || modulus == 1) {
        row_clear(out, count);
        return true;
    }
    if (is_power_of_two(modulus))
        return sample_bits(context, out, count, ceil_log2(modulus));
    if (count >= FEWEST_FIELDS && suits_fields(modulus)) {
        if (!sample_fields(context, out, count / 4, modulus))
            return false;
        out += count - count % 4;
        count %= 4;
    }
    return count == 0 || sample_residues(context, out, count, modulus);
}

void masks_sample(masks *context, uint32_t *out, size_t count, uint32_t modulus) {
    bool drawn =
        modulus == 0 && count ? fetch(context, out, count) : sample_below(context, out, count, modulus);
    if (!drawn) {
        context->failed = true;
        row_clear(out, count);
    }
}
