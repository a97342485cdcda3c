/* Macros for routines that map rows of words. A routine defines STEP, which treats a few words of each row,
 * and FOR_ROW repeats it: on four words at once while sixteen remain, then on one. X stands for r4-r7 and Y for
 * r8-r11. */

#include "masking/scrub.inc"

.macro MOVE many, one, first, last, pointer, advance
    .if step_words == 4 && \advance
    \many \pointer!, {\first-\last}
    .elseif step_words == 4
    \many \pointer, {\first-\last}
    .elseif \advance
    \one \first, [\pointer], #4
    .else
    \one \first, [\pointer]
    .endif
.endm

/* A row that is updated in place is loaded with an advance of 0, since its store advances the pointer. */
.macro LOAD_X pointer, advance=1
    MOVE ldm, ldr, r4, r7, \pointer, \advance
.endm

.macro LOAD_Y pointer, advance=1
    MOVE ldm, ldr, r8, r11, \pointer, \advance
.endm

.macro STORE_X pointer
    MOVE stm, str, r4, r7, \pointer, 1
.endm

.macro STORE_Y pointer
    MOVE stm, str, r8, r11, \pointer, 1
.endm

.macro WITH x, y, instruction:vararg
    X .req \x
    Y .req \y
    \instruction
    .unreq X
    .unreq Y
.endm

/* Applies an instruction, or a macro, to each word of the step. */
.macro EACH instruction:vararg
    WITH r4, r8, \instruction
    .if step_words == 4
    WITH r5, r9, \instruction
    WITH r6, r10, \instruction
    WITH r7, r11, \instruction
    .endif
.endm

.macro FOR_ROW count
    .set step_words, 4
    subs \count, #16
    blo 2f
1:  .rept 4
    STEP
    .endr
    subs \count, #16
    bhs 1b
2:  adds \count, #16
    beq 4f
    .set step_words, 1
3:  STEP
    subs \count, #1
    bne 3b
4:
    .purgem STEP
.endm

/* X = minuend - subtrahend modulo r12, for a minuend below r12 and a subtrahend up to it. Clobbers Y. */
.macro SUB_MOD minuend, subtrahend
    subs X, \minuend, \subtrahend
    sbc Y, r12, r12
    mls X, Y, r12, X
.endm

/* A step on the rows v, x and r at r0, r1 and r2: v = r - v modulo r12, after v has become ~v + addend
 * wherever x is odd. */
.macro FLIP addend
    LOAD_X r0, 0
    LOAD_Y r1
    EACH sbfx Y, Y, #0, #1
    EACH eor X, X, Y
    EACH mls X, Y, \addend, X
    LOAD_Y r2
    EACH SUB_MOD Y, X
    STORE_X r0
.endm
