/* Adders on Boolean shares. An AND costs the same however few of its bits are used, so both widths are cut
 * into 32 groups, with a word for each bit of a group. Carries ripple within the groups, and look ahead
 * between them. */

/* The places whose number lacks the power of two n, and the others. */
#define LOWER(n) (0xffffffff / ((1 << (n)) + 1))
#define UPPER(n) (0xffffffff - LOWER(n))
#define KEEP_LOWER(d, x, n) IF(n == 16) FIELD(d, x, 0, 16) ELSE AND(d, x, IMM(LOWER(n))) END_IF

/* Trades the upper places of `low` for the lower ones of `high`. */
#define TRANSPOSE(low, high, n, t) \
    XOR(t, high, LSR(low, n)) KEEP_LOWER(t, t, n) XOR(low, low, LSL(t, n)) XOR(high, high, t)

/* Between a number and its groups, either way. The groups of its words take turns. */
#define GROUP64(a, b, t) TRANSPOSE(a, b, 1, t)
#define GROUP128(a, b, c, d, t) GROUP64(a, b, t) GROUP64(c, d, t) TRANSPOSE(a, c, 2, t) TRANSPOSE(b, d, 2, t)

/* Lane 0 gets the carry out of a bit, from the carry in, one operand's bit, and whether the other differs. */
#define RIPPLE(carry, bit, differs) XOR(carry, carry, bit) SEC_AND_XOR(0, differs, carry, bit)

/* ---- Sklansky's prefix tree over the groups ----
 *
 * A says which runs of groups propagate a carry, and B which generate one. Each level joins runs that lie n
 * places apart, and changes only the upper one. So both its ANDs fit one word: the upper places generate, and
 * the lower ones propagate. `spread` copies the lower run's last group over all of that run. */

#define JOIN(n, spread) \
    TRANSPOSE(A, B, n, C) STORE(KEPT, A) spread \
    KEEP_LOWER(C, B, n) XOR(B, B, C) OR(C, C, LSL(C, n)) SEC_AND_XOR(0, C, A, B)
#define JOINED(n) RESULT(B, 0) LOAD(A, KEPT) TRANSPOSE(A, B, n, C)

#define DOWN(n) OR(A, A, LSR(A, n))
#define LAST(places) AND(A, A, IMM(places))

/* From the single groups, in KEPT and lane 0. Neighbours lie a places apart, their pairs b places, and so
 * on. After JOINED(e), each group's run reaches from the first. */
#define LOOK_AHEAD(a, b, c, d, e) \
    EACH_SHARE RESULT(B, 0) LOAD(A, KEPT) JOIN(a, ) END_SHARES \
    EACH_SHARE JOINED(a) JOIN(b, LAST(UPPER(a)) DOWN(a)) END_SHARES \
    EACH_SHARE JOINED(b) JOIN(c, LAST(UPPER(a) & UPPER(b)) DOWN(a) DOWN(b)) END_SHARES \
    EACH_SHARE JOINED(c) JOIN(d, LAST(UPPER(a) & UPPER(b) & UPPER(c)) DOWN(a) DOWN(b) DOWN(c)) END_SHARES \
    EACH_SHARE JOINED(d) \
        JOIN(e, LAST(UPPER(a) & UPPER(b) & UPPER(c) & UPPER(d)) DOWN(a) DOWN(b) DOWN(c) DOWN(d)) \
    END_SHARES

/* ---- A:B + C:D + bit E, into A:B ---- */

ROUTINE(add_start)
    GROUP64(A, B, F)
    GROUP64(C, D, F)
    XOR(A, A, E)            /* the carry out of bit 0 is a majority */
    XOR(F, A, C)
    XOR(C, C, E)
    XOR(D, D, B)
    STORE(EVEN_SUM, F)
    STORE(ODD_SUM, D)
    STORE(EVEN_CARRY, B)
    SEC_AND_XOR(0, A, C, E)
    SEC_AND(1, F, D)
END_ROUTINE

/* In place of `add`: bit 31 of lane 0 is the carry out. */
ROUTINE(find_carries)
    EACH_SHARE
        RESULT64(A, B)
        LOAD(C, EVEN_CARRY)
        LOAD(D, ODD_SUM)
        STORE(EVEN_CARRY, A)
        STORE(KEPT, B)
        RIPPLE(A, C, D)
    END_SHARES
    LOOK_AHEAD(2, 4, 8, 16, 1)
END_ROUTINE

/* From the carries into the pairs, in A, to the sum's even bits and the carries into its odd ones. */
ROUTINE(add_within_pairs)
    LOAD(B, EVEN_SUM)
    LOAD(C, EVEN_CARRY)
    SEC_AND_XOR(0, B, A, C)
    XOR(B, B, A)
    STORE(EVEN_SUM, B)
END_ROUTINE

/* A gets the carries into the pairs from those out of them, in B. */
#define PASS_CARRIES FIELD(C, B, 30, 1) MOV(A, LSL(B, 2)) OR(A, A, LSL(C, 1))

ROUTINE(add)
    DO(find_carries)
    EACH_SHARE
        JOINED(1)
        PASS_CARRIES
        DO(add_within_pairs)
    END_SHARES
END_ROUTINE

/* The same in ones' complement, without E: the carry out goes back in. */
ROUTINE(add_around)
    DO(find_carries)
    EACH_SHARE
        JOINED(1)
        SPREAD(C, B, 31)
        SEC_AND_XOR(0, A, C, B)
    END_SHARES
    EACH_SHARE
        RESULT(B, 0)
        PASS_CARRIES
        OR(A, A, LSR(B, 31))
        DO(add_within_pairs)
    END_SHARES
END_ROUTINE

ROUTINE(add_finish)
    RESULT(C, 0)
    LOAD64(A, B, EVEN_SUM)
    XOR(B, B, C)
    GROUP64(A, B, C)
END_ROUTINE

/* ---- A:B:C:D + E:F:G:H, into A:B:C:D ---- */

ROUTINE(add128_start)
    GROUP128(A, B, C, D, I)
    GROUP128(E, F, G, H, I)
    XOR128
    STORE128(SUM, A, B, C, D)
    STORE128(ADDEND, E, F, G, H)
    XOR(F, A, E)
    SEC_AND(0, E, F)
    SEC_AND(1, A, B)
END_ROUTINE

ROUTINE(add128)
    FOR(limb, 1, 4)         /* whether each group generates a carry, and whether it propagates one */
        EACH_SHARE
            RESULT64(A, B)
            LOAD(C, ADDEND + limb)
            LOAD(D, SUM + limb)
            RIPPLE(A, C, D)
            IF(limb < 3)
                LOAD(D, SUM + limb + 1)
                SEC_AND(1, B, D)
            ELSE
                STORE(KEPT, B)
            END_IF
        END_SHARES
    NEXT(limb)
    LOOK_AHEAD(4, 8, 16, 1, 2)
    FOR(limb, 0, 3)
        EACH_SHARE
            IF(limb == 0)
                JOINED(2)
                FIELD(C, B, 28, 3)
                MOV(A, LSL(B, 4))
                OR(A, A, LSL(C, 1))
            ELSE
                RESULT(A, 0)
            END_IF
            LOAD(C, ADDEND + limb)
            LOAD(D, SUM + limb)
            XOR(B, D, A)
            STORE(SUM + limb, B)
            RIPPLE(A, C, D)
        END_SHARES
    NEXT(limb)
END_ROUTINE

ROUTINE(add128_finish)
    RESULT(E, 0)
    LOAD128(A, B, C, D, SUM)
    XOR(D, D, E)
    GROUP128(A, B, C, D, E)
END_ROUTINE
