/* The primitives of rings.h for the Cortex-M4. */

#include "masking/rows.inc"

/* ---- Any modulus ---- */

FUNCTION row_lift
.macro STEP
    LOAD_X r1
    LOAD_Y r2
    EACH and X, X, #1
    EACH mul X, X, lr
    EACH SUB_MOD X, Y
    STORE_X r0
.endm
    ENTER
    ldrd r12, lr, [sp, #STACK_ARGS]
    FOR_ROW r3
    LEAVE
END row_lift

/* Where x is odd, ~v + modulus is the residue of -v - 1. */
FUNCTION row_flip
.macro STEP
    FLIP r12
.endm
    ENTER
    ldr r12, [sp, #STACK_ARGS]
    FOR_ROW r3
    LEAVE
END row_flip

FUNCTION row_halve
.macro STEP
    LOAD_X r0, 0
    LOAD_Y r1, 0
    EACH SUB_MOD X, Y
    EACH and Y, X, #1
    EACH mul Y, Y, r3
    EACH lsr X, X, #1
    STORE_X r0
    STORE_Y r1
.endm
    ENTER
    mov r12, r3
    subs r3, #1
    FOR_ROW r2
    LEAVE
END row_halve

/* ---- Lanes of 32, 16 and 8 bits ---- */

/* X = minuend - subtrahend, lane by lane */
.macro SUB_LANES minuend, subtrahend
    .if lane_bits == 32
    sub X, \minuend, \subtrahend
    .elseif lane_bits == 16
    usub16 X, \minuend, \subtrahend
    .else
    usub8 X, \minuend, \subtrahend
    .endif
.endm

/* Fills each lane of Y with its own lowest bit. */
.macro SPREAD
    .if lane_bits == 32
    sbfx Y, Y, #0, #1
    .else
    and Y, Y, #lane_ones
    rsb Y, Y, Y, lsl #lane_bits
    .endif
.endm

/* Halves X, and leaves in Y what the rounding added. r3 holds the lowest bit of every lane. */
.macro HALVE_LANES
    .if lane_bits == 32
    sbfx Y, X, #0, #1
    lsr X, X, #1
    .elseif lane_bits == 16
    and Y, X, r3
    uhadd16 X, X, r3
    .else
    and Y, X, r3
    uhadd8 X, X, r3
    .endif
.endm

/* A subtraction by lanes leaves its borrows in the GE flags, which nothing else overwrites. */
.macro LEAVE_LANES
    .if lane_bits < 32
    usub8 r0, r0, r0
    .endif
    LEAVE
.endm

.macro LANE_FUNCTION name, bits
    .set lane_bits, \bits
    .set lane_ones, 0xffffffff / (0xffffffff >> (32 - \bits))
FUNCTION \name\()_\bits
.endm

/* Each function gets a call of its own below, since the assembler gives only one of them a call's line. */

.macro LANE_LIFT bits
LANE_FUNCTION row_lift, \bits
.macro STEP
    LOAD_X r1
    LOAD_Y r2
    EACH and X, X, #lane_ones
    EACH mul X, X, lr
    EACH SUB_LANES X, Y
    STORE_X r0
.endm
    ENTER
    ldr lr, [sp, #STACK_ARGS + 4]
    ubfx lr, lr, #0, #lane_bits
    FOR_ROW r3
    LEAVE_LANES
END row_lift_\bits
.endm
LANE_LIFT 32
LANE_LIFT 16
LANE_LIFT 8

.macro LANE_FLIP bits
LANE_FUNCTION row_flip, \bits
.macro STEP
    LOAD_X r0, 0
    LOAD_Y r1
    EACH SPREAD
    EACH eor X, X, Y
    LOAD_Y r2
    EACH SUB_LANES Y, X
    STORE_X r0
.endm
    ENTER
    FOR_ROW r3
    LEAVE_LANES
END row_flip_\bits
.endm
LANE_FLIP 32
LANE_FLIP 16
LANE_FLIP 8

.macro LANE_SUB bits
LANE_FUNCTION row_sub, \bits
.macro STEP
    LOAD_X r1
    LOAD_Y r2
    EACH SUB_LANES X, Y
    STORE_X r0
.endm
    ENTER
    FOR_ROW r3
    LEAVE_LANES
END row_sub_\bits
.endm
LANE_SUB 32
LANE_SUB 16
LANE_SUB 8

.macro LANE_HALVE bits
LANE_FUNCTION row_halve, \bits
.macro STEP
    LOAD_X r0, 0
    LOAD_Y r1, 0
    EACH SUB_LANES X, Y
    EACH HALVE_LANES
    STORE_X r0
    STORE_Y r1
.endm
    ENTER
    mov r3, #lane_ones
    FOR_ROW r2
    LEAVE_LANES
END row_halve_\bits
.endm
LANE_HALVE 32
LANE_HALVE 16
LANE_HALVE 8

/* ---- Between words and lanes ---- */

.macro LANE_SQUEEZE bits, store
LANE_FUNCTION row_squeeze, \bits
.macro STEP
    LOAD_X r1
    EACH \store X, [r0], #(lane_bits / 8)
.endm
    ENTER
    FOR_ROW r2
    LEAVE
END row_squeeze_\bits
.endm
LANE_SQUEEZE 16, strh
LANE_SQUEEZE 8, strb

.macro LANE_STRETCH bits, load
LANE_FUNCTION row_stretch, \bits
.macro STEP
    EACH \load X, [r1], #(lane_bits / 8)
    STORE_X r0
.endm
    ENTER
    FOR_ROW r2
    LEAVE
END row_stretch_\bits
.endm
LANE_STRETCH 16, ldrh
LANE_STRETCH 8, ldrb
