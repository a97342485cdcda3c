// Two-share routines with known verdicts. Each takes (const uint32_t a[2], uint32_t *r, uint32_t out[2]).
    .syntax unified
    .thumb
    .text

.macro FUNCTION name
    .global \name
    .type \name, %function
\name:
.endm

.macro END name
    .size \name, . - \name
.endm

// Forget a share: its register, both latches, the result and both buses.
.macro SCRUB
    eor r12, r0, r0
    mov r3, r12
    str r12, [sp, #-4]
    ldr r12, [sp, #-4]
.endm

.macro COPY
    ldr r3, [r0]
    str r3, [r2]
    SCRUB
    ldr r3, [r0, #4]
    str r3, [r2, #4]
    SCRUB
.endm

FUNCTION clean
    COPY
    bx lr
END clean

FUNCTION overwrites
    ldr r3, [r0]
    ldr r3, [r0, #4] // the sibling share
    bx lr
END overwrites

FUNCTION recombines
    ldr r3, [r0]
    ldr r12, [r0, #4]
    eor r3, r12 // the secret
    str r3, [r2]
    bx lr
END recombines

FUNCTION branches
    ldr r3, [r0]
    ldr r12, [r0, #4]
    cmp r3, r12
    beq 1f // on the secret
    nop
1:  bx lr
END branches

// Shows the secret's low bit when the low five bits of r are zero: a weak leak.
FUNCTION seldom_recombines
    push {r4, lr}
    ldr r1, [r1]
    and r1, #31
    sub r1, #1
    lsr r1, #31
    ldrd r3, r4, [r0]
    and r3, r1
    and r4, r1
    eor r3, r4
    pop {r4, pc}
END seldom_recombines

// Masks share 0 with r, and hands it to a function of its own.
FUNCTION remasks
    ldr r3, [r0, #4]
    ldr r3, [r0]
    ldr r1, [r1]
    eor r1, r3
    b inner
END remasks

FUNCTION inner
    str r1, [sp, #-4]
    mvn r1, r1
    bx lr
END inner

FUNCTION ignores
    ldr r3, [r1]
    bx lr
END ignores

// Waits a random time, then goes on.
FUNCTION dawdles
    ldr r3, [r1]
    and r3, #3
1:  subs r3, #1
    bpl 1b
    COPY
    bx lr
END dawdles

// Takes one of 256 paths.
FUNCTION scatters
    ldr r3, [r0, #4]
    ldr r3, [r1]
    and r3, #0x3fc0 >> 4
    adr r12, 1f + 1
    add r12, r12, r3, lsl #3
    ldr r3, [r0]
    bx r12
    .balign 4
1:
.rept 256
    .rept 15
    adds r3, #1
    .endr
    bx lr
.endr
END scatters

// In each of 400 rounds, shows the secret with a chance of 1 in 512.
FUNCTION rarely_recombines
    push {r4, r5, r6, lr}
    ldr r1, [r1]
    ldr r5, =1664525
    mov r6, #400
1:  mla r1, r1, r5, r5
    lsrs r3, r1, #23
    bne 2f
    ldrd r3, r4, [r0]
    eor r3, r4
2:  subs r6, #1
    bne 1b
    pop {r4, r5, r6, pc}
END rarely_recombines

// In each of 400 rounds, with a chance of 1 in 512, reads one share 60 times over.
FUNCTION rarely_lingers
    push {r4, r5, r6, lr}
    ldr r1, [r1]
    ldr r5, =1664525
    mov r6, #400
1:  mla r1, r1, r5, r5
    lsrs r3, r1, #23
    bne 3f
    mov r4, #60
2:  ldr r3, [r0]
    subs r4, #1
    bne 2b
3:  .rept 40
    add r12, r5, r6
    .endr
    subs r6, #1
    bne 1b
    ldr r3, [r0]
    pop {r4, r5, r6, pc}
END rarely_lingers

// For three shares. Once in 64 runs it joins two of them, which with the third is a leak of order 2.
FUNCTION seldom_joins
    ldr r3, [r0]
    ldr r12, [r0, #4]
    ldr r2, [r0, #8]
    ldr r1, [r1]
    tst r1, #63
    bne 1f
    eor r3, r12 // two of three shares
1:  bx lr
END seldom_joins
