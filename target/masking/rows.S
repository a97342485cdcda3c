/* The primitives of rows.h for the Cortex-M4. */

#include "masking/rows.inc"

/* ---- Words ---- */

FUNCTION row_clear
    ENTER
    .irp register, r2, r3, r4, r5, r6, r7, r8, r9
    mov \register, #0
    .endr
    subs r1, #16
    blo 2f
    subs r1, #48
    blo 6f
5:  .rept 8
    stm r0!, {r2-r9}
    .endr
    subs r1, #64
    bhs 5b
6:  adds r1, #48
    bcc 2f
1:  stm r0!, {r2-r9}
    stm r0!, {r2-r9}
    subs r1, #16
    bhs 1b
2:  adds r1, #16
    beq 4f
3:  str r2, [r0], #4
    subs r1, #1
    bne 3b
4:  LEAVE
END row_clear

FUNCTION row_copy
.macro STEP
    LOAD_X r1
    STORE_X r0
.endm
    ENTER
    FOR_ROW r2
    LEAVE
END row_copy

FUNCTION row_xor
.macro STEP
    LOAD_X r1
    LOAD_Y r2
    EACH eor X, X, Y
    STORE_X r0
.endm
    ENTER
    FOR_ROW r3
    LEAVE
END row_xor

FUNCTION row_mask
.macro STEP
    LOAD_X r1
    EACH and X, X, r3
    STORE_X r0
.endm
    ENTER
    FOR_ROW r2
    LEAVE
END row_mask

FUNCTION row_shift
.macro STEP
    LOAD_X r1
    EACH lsr X, X, r3
    STORE_X r0
.endm
    ENTER
    FOR_ROW r2
    LEAVE
END row_shift

FUNCTION row_insert
.macro STEP
    LOAD_X r1
    LOAD_Y r2
    EACH bic X, X, lr
    EACH lsl Y, Y, r12
    EACH and Y, Y, lr
    EACH orr X, X, Y
    STORE_X r0
.endm
    ENTER
    ldrd r12, lr, [sp, #STACK_ARGS]
    FOR_ROW r3
    LEAVE
END row_insert

FUNCTION row_multiply
.macro STEP
    LOAD_X r1
    EACH mul X, X, r3
    STORE_X r0
.endm
    ENTER
    FOR_ROW r2
    LEAVE
END row_multiply

FUNCTION row_sum
.macro STEP
    LOAD_X r1
    LOAD_Y r2
    EACH add X, X, Y
    STORE_X r0
.endm
    ENTER
    FOR_ROW r3
    LEAVE
END row_sum

FUNCTION row_and_xor
.macro STEP
    LOAD_X r1
    LOAD_Y r2
    EACH and X, X, Y
    LOAD_Y r0, 0
    EACH eor X, X, Y
    STORE_X r0
.endm
    ENTER
    FOR_ROW r3
    LEAVE
END row_and_xor

FUNCTION row_psi
.macro STEP
    LOAD_X r1
    LOAD_Y r2
    EACH eor X, X, Y
    EACH sub X, X, Y
    STORE_X r0
.endm
    ENTER
    FOR_ROW r3
    LEAVE
END row_psi

FUNCTION row_lookup
    ENTER
    lsls r4, r3, #2
    beq 2f
1:  ldr r5, [r2], #4
    mul r5, r5, r4
    ldr r6, [r1, r5]
    str r6, [r0], #4
    adds r1, #4
    subs r3, #1
    bne 1b
2:  LEAVE
END row_lookup

/* ---- Residues ---- */

FUNCTION row_add
.macro STEP
    LOAD_X r1
    LOAD_Y r2
    EACH sub Y, r12, Y
    EACH SUB_MOD X, Y
    STORE_X r0
.endm
    ENTER
    ldr r12, [sp, #STACK_ARGS]
    FOR_ROW r3
    LEAVE
END row_add

FUNCTION row_sub
.macro STEP
    LOAD_X r1
    LOAD_Y r2
    EACH SUB_MOD X, Y
    STORE_X r0
.endm
    ENTER
    ldr r12, [sp, #STACK_ARGS]
    FOR_ROW r3
    LEAVE
END row_sub

FUNCTION row_offset
.macro STEP
    LOAD_X r1
    EACH SUB_MOD X, r2
    STORE_X r0
.endm
    ENTER
    ldr r12, [sp, #STACK_ARGS]
    sub r2, r12, r2
    FOR_ROW r3
    LEAVE
END row_offset

FUNCTION row_negate
.macro STEP
    LOAD_X r1
    EACH SUB_MOD r3, X
    STORE_X r0
.endm
    ENTER
    mov r12, r3
    movs r3, #0
    FOR_ROW r2
    LEAVE
END row_negate

/* Where x is odd, ~v + modulus + 1 is modulus - v. */
FUNCTION row_turn
.macro STEP
    FLIP lr
.endm
    ENTER
    ldr r12, [sp, #STACK_ARGS]
    add lr, r12, #1
    FOR_ROW r3
    LEAVE
END row_turn

/* No register is left for v, so each step loads it. lr holds modulus - 2v. */
FUNCTION row_turn_constant
.macro STEP
    LOAD_X r1
    ldr r8, [sp, #STACK_ARGS + 4]
    EACH and X, X, #1
    EACH mla X, X, lr, r8
    LOAD_Y r2
    EACH SUB_MOD Y, X
    STORE_X r0
.endm
    ENTER
    ldrd r12, lr, [sp, #STACK_ARGS]
    sub lr, r12, lr, lsl #1
    FOR_ROW r3
    LEAVE
END row_turn_constant

/* The estimated quotient is short by at most one, so one subtraction completes the reduction. */
FUNCTION row_times
.macro STEP
    LOAD_X r1
    EACH TIMES
    EACH SUB_MOD X, r12
    STORE_X r0
.endm
.macro TIMES
    umull r8, r9, X, lr
    mul X, X, r3
    mls X, r9, r12, X
.endm
    ENTER
    ldm r3, {r3, r12, lr}
    FOR_ROW r2
    LEAVE
END row_times

/* Montgomery's reduction: a * b and m * modulus agree in their low words, so only the high ones matter. */
FUNCTION row_montgomery_add
.macro STEP
    LOAD_X r1
    LOAD_Y r2
    EACH smull Y, X, X, Y
    EACH mul Y, Y, lr
    EACH smmul Y, Y, r12
    EACH sub X, Y, X
    EACH and Y, r12, X, asr #31
    EACH add X, X, Y
    LOAD_Y r0, 0
    EACH SUB_MOD Y, X
    STORE_X r0
.endm
    ENTER
    ldrd r12, lr, [sp, #STACK_ARGS]
    FOR_ROW r3
    LEAVE
END row_montgomery_add

FUNCTION row_scale
.macro STEP
    LOAD_X r1
    EACH SCALE
    STORE_X r0
.endm
.macro SCALE
    umull r8, r9, X, r3
    mul r8, X, lr
    umlal r9, r8, X, r12
    mov X, r8
.endm
    ENTER
    ldm r3, {r3, r12, lr}
    FOR_ROW r2
    LEAVE
END row_scale

/* ---- Values of 64 bits ---- */

FUNCTION row_add_wide
    ENTER
    cbz r3, 2f
1:  ldm r1!, {r4, r5}
    ldm r2!, {r6, r7}
    adds r4, r6
    adcs r5, r7
    stm r0!, {r4, r5}
    subs r3, #2
    bne 1b
2:  LEAVE
END row_add_wide

FUNCTION row_psi_wide
    ENTER
    cbz r3, 2f
1:  ldm r1!, {r4, r5}
    ldm r2!, {r6, r7}
    eor r4, r4, r6
    eor r5, r5, r7
    subs r4, r6
    sbcs r5, r7
    stm r0!, {r4, r5}
    subs r3, #2
    bne 1b
2:  LEAVE
END row_psi_wide

FUNCTION row_widen
    ENTER
    movs r5, #0
    cbz r2, 2f
1:  ldr r4, [r1], #4
    stm r0!, {r4, r5}
    subs r2, #2
    bne 1b
2:  LEAVE
END row_widen

FUNCTION row_narrow
    ENTER
    ldrd r12, lr, [sp, #STACK_ARGS]
    cbz r2, 2f
1:  ldm r1!, {r4, r5}
    umull r6, r7, r4, r12
    mla r7, r4, lr, r7
    mla r7, r5, r12, r7
    umull r4, r5, r6, r3
    movs r4, #0
    umlal r5, r4, r7, r3
    str r4, [r0], #4
    subs r2, #2
    bne 1b
2:  LEAVE
END row_narrow

/* ---- Random words ---- */

/* A rejection among four words leaves them in memory for the second loop, which finds it. */
FUNCTION row_to_residues
    ENTER
    .set step_words, 4
    mov r12, r0
    add lr, r0, r1, lsl #2
    lsrs r1, #4
    beq 2f
1:  .rept 4
    LOAD_X r0, 0
    EACH umull Y, X, X, r2
    cmp r8, r3
    ittt hs
    cmphs r9, r3
    cmphs r10, r3
    cmphs r11, r3
    blo 2f
    STORE_X r0
    .endr
    subs r1, #1
    bne 1b
2:  cmp r0, lr
    beq 3f
    ldr r4, [r0]
    umull r8, r4, r4, r2
    cmp r8, r3
    blo 3f
    str r4, [r0], #4
    b 2b
3:  sub r0, r0, r12
    lsrs r0, #2
    LEAVE returns=1
END row_to_residues

/* Three fields are the tops of the words, and the fourth comes from their lowest bytes. */
FUNCTION row_to_fields
.macro GROUP
    ldm r1!, {r4-r6}
    lsr r8, r4, r12
    lsr r9, r5, r12
    lsr r10, r6, r12
    bfi r4, r5, #8, #8
    bfi r4, r6, #16, #8
    and r11, r4, lr
    cmp r8, r3
    ittt lo
    cmplo r9, r3
    cmplo r10, r3
    cmplo r11, r3
    bhs 4f
    stm r0!, {r8-r11}
.endm
    ENTER
    mov r7, r0
    sub r12, r3, #1
    clz r12, r12
    mvn lr, #0
    lsr lr, lr, r12
    subs r2, #8
    blo 2f
1:  .rept 8
    GROUP
    .endr
    subs r2, #8
    bhs 1b
2:  adds r2, #8
    beq 4f
3:  GROUP
    subs r2, #1
    bne 3b
4:  sub r0, r0, r7
    lsrs r0, #4
    LEAVE returns=1
END row_to_fields

/* Every draw ends here, so it saves and scrubs only the registers that a callee may have changed. */
FUNCTION row_repeats
    push {r4, lr}
    cmp r1, #3
    add r0, r0, r1, lsl #2
    blo 2f
    ldmdb r0, {r0-r2}
    cmp r0, r1
    beq 3f
2:  movs r0, #0
1:  ldm sp, {r2, r3}
    eor r1, r2, r3
    mov r12, r1
    pop {r4, pc}
3:  cmp r1, r2
    bne 2b
    movs r0, #1
    b 1b
END row_repeats
