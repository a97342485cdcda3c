/* Circuits on additive shares modulo 2^128, and the conversions. A number takes four registers or slots. */

#define READ128(a, b, c, d, at) READ(a, at) READ(b, (at) + 1) READ(c, (at) + 2) READ(d, (at) + 3)
#define INPUT128(a, b, c, d, n) POINT_TO_INPUT(n) READ128(a, b, c, d, 4 * SHARE)
#define OUTPUT128 \
    POINT_TO_OUTPUT(0) \
    WRITE(4 * SHARE, A) WRITE(4 * SHARE + 1, B) WRITE(4 * SHARE + 2, C) WRITE(4 * SHARE + 3, D)

/* These work on A:B:C:D, with E:F:G:H as their other operand. */
#define ZERO128 MOV(A, IMM(0)) MOV(B, IMM(0)) MOV(C, IMM(0)) MOV(D, IMM(0))
#define ADD128 ADDS(A, A, E) ADCS(B, B, F) ADCS(C, C, G) ADCS(D, D, H)
#define SUB128 SUBS(A, A, E) SBCS(B, B, F) SBCS(C, C, G) SBCS(D, D, H)

/* A block that applies one of those to a share of a number and the masks of the pair (one, another). */
#define APPLY_MASKS(operation, slot, share) \
    BLOCK(share) LOAD128(A, B, C, D, slot) POINT_TO_MASKS(one, another) READ128(E, F, G, H, 0) \
    operation STORE128(slot, A, B, C, D)

/* The loop over the pairs of shares, with four fresh masks for each. */
#define EACH_PAIR RESERVE(4) FOR(another, 1, SHARES) FOR(one, 0, another)
#define END_PAIRS NEXT(one) NEXT(another)

/* ---- Products ---- */

/* A:B:C:D += U * V, with the share OTHER of V. */
ROUTINE(multiply_add)
    LOAD128(E, F, G, H, U)
    FOR(limb, 0, 4)
        LOAD_OF(I, V + limb, OTHER)
        MOV(J, IMM(0))
        IF(limb == 0) UMAAL(A, J, E, I) UMAAL(B, J, F, I) UMAAL(C, J, G, I) UMAAL(D, J, H, I) END_IF
        IF(limb == 1) UMAAL(B, J, E, I) UMAAL(C, J, F, I) UMAAL(D, J, G, I) END_IF
        IF(limb == 2) UMAAL(C, J, E, I) UMAAL(D, J, F, I) END_IF
        IF(limb == 3) UMAAL(D, J, E, I) END_IF
    NEXT(limb)
END_ROUTINE

ROUTINE(multiply_own)
    LET(OTHER, SHARE)
    ZERO128
    DO(multiply_add)
END_ROUTINE

#define ADD_CROSS_TERM(share, other) \
    BLOCK(share) LET(OTHER, other) LOAD128(A, B, C, D, W) DO(multiply_add) STORE128(W, A, B, C, D)

/* W = U * V, by Ishai, Sahai and Wagner. V is freshly refreshed, and each term across shares joins a sum that
 * a block of its own has just masked. */
ROUTINE(multiply)
    EACH_SHARE
        DO(multiply_own)
        STORE128(W, A, B, C, D)
    END_SHARES
    EACH_PAIR
        APPLY_MASKS(ADD128, W, one)
        ADD_CROSS_TERM(one, another)
        APPLY_MASKS(SUB128, W, another)
        ADD_CROSS_TERM(another, one)
    END_PAIRS
END_ROUTINE

/* ---- SUM and all the shares of TARGET but the first, as the sum of A:B:C:D and E:F:G:H ---- */

/* This share of a Boolean sharing of one additive share's word. */
#define LOAD_LONE(r, slot, share) IF(SHARE == share) LOAD(r, slot) ELSE MOV(r, IMM(0)) END_IF

/* E:F:G:H is what SUM has yet to take in, of the shares of TARGET before OTHER. */
ROUTINE(load_carries)
    IF(OTHER <= 2)
        LOAD_LONE(E, TARGET, 1) LOAD_LONE(F, TARGET + 1, 1)
        LOAD_LONE(G, TARGET + 2, 1) LOAD_LONE(H, TARGET + 3, 1)
    ELSE
        RESULT64(E, F)
        RESULT(G, 2)
        RESULT(H, 3)
        LSL64(G, H, G, H, 1)
        OR(G, G, LSR(F, 31))
        LSL64(E, F, E, F, 1)
    END_IF
END_ROUTINE

#define CARRY_SAVE(k, carries) \
    LOAD(A, SUM + k) LOAD_LONE(B, TARGET + k, OTHER) XOR(A, A, B) XOR(C, A, carries) STORE(SUM + k, C) \
    XOR(carries, carries, B) SEC_AND_XOR(k, A, carries, B)

ROUTINE(compress)
    IF(SHARES > 2)
        FOR(one, 2, SHARES)
            LET(OTHER, one)
            EACH_SHARE
                DO(load_carries)
                CARRY_SAVE(0, E)
                CARRY_SAVE(1, F)
                CARRY_SAVE(2, G)
                CARRY_SAVE(3, H)
            END_SHARES
        NEXT(one)
    END_IF
END_ROUTINE

ROUTINE(compress_finish)
    LET(OTHER, SHARES)
    DO(load_carries)
    LOAD128(A, B, C, D, SUM)
END_ROUTINE

/* In place of `compress`: they add up to W. */
ROUTINE(compress_product)
    EACH_SHARE
        FOR(limb, 0, 4)
            LOAD_LONE(A, W + limb, 0)
            STORE(SUM + limb, A)
        NEXT(limb)
    END_SHARES
    LET(TARGET, W)
    DO(compress)
END_ROUTINE

/* In place of compress_finish: add128_finish gives their sum. */
ROUTINE(add_compressed)
    EACH_SHARE
        DO(compress_finish)
        DO(add128_start)
    END_SHARES
    DO(add128)
END_ROUTINE

/* ---- From Boolean shares ---- */

/* A:B:C:D is this share of X, refreshed by the first four masks, and E:F:G:H the other four. */
ROUTINE(load_refreshed)
    LOAD64(E, F, X)
    POINT_TO_MASKS(0, 1)
    READ128(A, B, C, D, 0)
    XOR64(A, B, E, F)
    READ128(E, F, G, H, 4)
END_ROUTINE

/* Goubin's conversion, after a refresh. With psi(u, v) = (u ^ v) - v, which is affine in v, the first share
 * is x0 ^ psi(x0, r) ^ psi(x0, x1 ^ r). No block sees both psi, save the last, which is a gate. */
ROUTINE(convert_two_shares)
    RESERVE(8)
    BLOCK(1)
        DO(load_refreshed)
        STORE128(TARGET, A, B, C, D)
        XOR128
        STORE128(BLINDED, A, B, C, D)
    BLOCK(0)
        DO(load_refreshed)
        STORE128(BLINDED, A, B, C, D)
        XOR128
        SUB128
        LOAD128(E, F, G, H, BLINDED)
        XOR128
        STORE128(BLINDED + 4, A, B, C, D)
    BLOCK(1)
        LET(SHARE, 0)
        LOAD128(A, B, C, D, BLINDED)
        LET(SHARE, 1)
        LOAD128(E, F, G, H, BLINDED)
        XOR128
        SUB128
        STORE128(BLINDED + 4, A, B, C, D)
    BLOCK(0)
        FOR(limb, 0, 4)
            LOAD_OF(A, BLINDED + 4 + limb, 1)
            LOAD(B, BLINDED + 4 + limb)
            XOR(C, B, A)
            STORE(TARGET + limb, C)
        NEXT(limb)
END_ROUTINE

/* SecB2A of Bronchain and Cassiers (2022): every share but the first is drawn, and the first is recombined
 * from the refreshed Boolean shares of what remains. */
ROUTINE(convert_many_shares)
    RESERVE(4)
    EACH_SHARE
        LOAD64(A, B, X)
        MOV(C, IMM(0))
        STORE128(SUM, A, B, C, C)
        IF(SHARE > 0)
            POINT_TO_MASKS(0, SHARE)
            READ128(A, B, C, D, 0)
            STORE128(TARGET, A, B, C, D)
        END_IF
    END_SHARES
    DO(compress)
    DO(add_compressed)
    EACH_SHARE
        DO(add128_finish)
        STORE128(SUM, A, B, C, D)
        IF(SHARE > 0)
            ZERO128
            LOAD128(E, F, G, H, TARGET)
            SUB128
            STORE128(TARGET, A, B, C, D)
        END_IF
    END_SHARES
    EACH_PAIR
        APPLY_MASKS(XOR128, SUM, one)
        APPLY_MASKS(XOR128, SUM, another)
    END_PAIRS
    BLOCK(0)
        FOR(limb, 0, 4)
            LOAD(A, SUM + limb)
            FOR(one, 1, SHARES)
                LOAD_OF(B, SUM + limb, one)
                XOR(A, A, B)
            NEXT(one)
            STORE(TARGET + limb, A)
        NEXT(limb)
END_ROUTINE

/* TARGET gets additive shares of X. */
ROUTINE(convert)
    IF(SHARES == 1)
        EACH_SHARE
            LOAD64(A, B, X)
            MOV(C, IMM(0))
            STORE128(TARGET, A, B, C, C)
        END_SHARES
    END_IF
    IF(SHARES == 2) DO(convert_two_shares) END_IF
    IF(SHARES > 2) DO(convert_many_shares) END_IF
END_ROUTINE

#define CONVERT_INPUT(n, target) \
    EACH_SHARE INPUT64(A, B, n) STORE64(X, A, B) END_SHARES LET(TARGET, target) DO(convert)

/* ---- To Boolean shares: outputs the high half of A:B:C:D times 2^option, for an option up to 32 ---- */

ROUTINE(extract_start)
    OPTION(E)
    MOV(F, IMM(32))
    SUB(F, F, E)
    LSLV(D, D, E) LSRV(G, C, F) OR(D, D, G)
    LSLV(C, C, E) LSRV(G, B, F) OR(C, C, G)
    LSLV(B, B, E) LSRV(G, A, F) OR(B, B, G)
    LSLV(A, A, E)
    IF(SHARES == 1) OUTPUT64(C, D) ELSE STORE128(W, A, B, C, D) END_IF
END_ROUTINE

ROUTINE(extract)
    IF(SHARES > 1)
        DO(compress_product)
        DO(add_compressed)
        EACH_SHARE
            DO(add128_finish)
            OUTPUT64(C, D)
        END_SHARES
    END_IF
END_ROUTINE

/* ---- Gadgets ---- */

ROUTINE(output_product)
    EACH_SHARE
        LOAD128(A, B, C, D, W)
        OUTPUT128
    END_SHARES
END_ROUTINE

CIRCUIT(to_additive)
    CONVERT_INPUT(0, W)
    DO(output_product)
END_CIRCUIT(to_additive)

CIRCUIT(extract)
    EACH_SHARE
        INPUT128(A, B, C, D, 0)
        DO(extract_start)
    END_SHARES
    DO(extract)
END_CIRCUIT(extract)

/* From the Boolean input 0 times the additive input 1, plus the public input 2. The conversion's fresh shares
 * stand in for a refresh. */
CIRCUIT(extract_product)
    CONVERT_INPUT(0, V)
    EACH_SHARE
        INPUT128(A, B, C, D, 1)
        STORE128(U, A, B, C, D)
    END_SHARES
    DO(multiply)
    EACH_SHARE
        LOAD128(A, B, C, D, W)
        IF(SHARE == 0)
            INPUT128(E, F, G, H, 2)
            ADD128
        END_IF
        DO(extract_start)
    END_SHARES
    DO(extract)
END_CIRCUIT(extract_product)

CIRCUIT(multiply)
    EACH_SHARE
        INPUT128(A, B, C, D, 0)
        STORE128(U, A, B, C, D)
        INPUT128(A, B, C, D, 1)
        STORE128(V, A, B, C, D)
    END_SHARES
    EACH_PAIR
        APPLY_MASKS(ADD128, V, one)
        APPLY_MASKS(SUB128, V, another)
    END_PAIRS
    DO(multiply)
    DO(output_product)
END_CIRCUIT(multiply)

/* Input 1 is the public factor. */
CIRCUIT(multiply_public)
    EACH_SHARE
        INPUT128(A, B, C, D, 0)
        STORE128(U, A, B, C, D)
        POINT_TO_INPUT(1)
        READ128(A, B, C, D, 0)
        STORE128(V, A, B, C, D)
        DO(multiply_own)
        OUTPUT128
    END_SHARES
END_CIRCUIT(multiply_public)

#define COMBINE_INPUTS(operation) \
    EACH_SHARE INPUT128(A, B, C, D, 0) INPUT128(E, F, G, H, 1) operation OUTPUT128 END_SHARES

CIRCUIT(add_additive)
    COMBINE_INPUTS(ADD128)
END_CIRCUIT(add_additive)

CIRCUIT(sub_additive)
    COMBINE_INPUTS(SUB128)
END_CIRCUIT(sub_additive)
