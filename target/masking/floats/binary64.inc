/* Circuits on binary64 numbers. The high word of one is its sign, 11 bits of exponent and 20 of fraction. */

#define EXPONENT(r, high) FIELD(r, high, 20, 11)

/* ---- |A + B| in ones' complement of 16 bits, into A. D is all ones if the sum is negative or zero ---- */

/* Rotates each half of a word left. */
#define ROTATE_HALVES(r, x, n, t) \
    MOV(r, LSL(x, n)) XOR(t, r, LSR(x, 16 - (n))) AND(t, t, IMM(((1 << (n)) - 1) * 0x10001)) XOR(r, r, t)

ROUTINE(add_short_start)
    XOR(C, A, B)
    STORE(EVEN_SUM, C)
    SEC_AND(0, A, B)
END_ROUTINE

/* The low half of the lane says where carries are generated, and the high half where they propagate. */
ROUTINE(add_short)
    FOR(level, 0, 4)
        EACH_SHARE
            RESULT(A, 0)
            IF(level == 0)
                LOAD(B, EVEN_SUM)
                INSERT(A, B, 16, 16)
            END_IF
            ROTATE_HALVES(C, A, 1 << level, B)
            MOV(B, LSR(A, 16))
            INSERT(B, B, 16, 16)
            FIELD(A, A, 0, 16)
            SEC_AND_XOR(0, B, C, A)
        END_SHARES
    NEXT(level)
END_ROUTINE

ROUTINE(add_short_finish)
    RESULT(B, 0)
    LOAD(A, EVEN_SUM)
    ROTATE_HALVES(C, B, 1, D)
    XOR(A, A, C)
    SPREAD(D, A, 15)
    XOR(A, A, D)
END_ROUTINE

/* ---- For the high words B and D, whether they have an implicit bit, into bits 0 and 11 of E. And COUNT,
 * of 11 bits, becomes at most 63 ---- */

ROUTINE(classify_start)
    LOAD(A, COUNT)
    FIELD(A, A, 6, 5)
    EXPONENT(C, D)
    OR(A, C, LSL(A, 11))
    EXPONENT(C, B)
    OR(A, C, LSL(A, 11))
    NOT(A)
    MOV(C, LSR(A, 1))
    SEC_AND(0, A, C)
END_ROUTINE

ROUTINE(classify)
    FOLD(2)
    FOLD(4)
    EACH_SHARE              /* each bit now says whether the eight from it upwards were clear */
        RESULT(A, 0)
        LOAD(C, COUNT)
        MOV(B, LSR(A, 3))
        SPREAD(D, A, 22)
        INSERT(B, D, 26, 6)
        NOT(C)
        INSERT(A, C, 26, 6)
        SEC_AND(0, A, B)
    END_SHARES
END_ROUTINE

ROUTINE(classify_finish)
    RESULT(E, 0)
    NOT(E)
    MOV(A, LSR(E, 26))
    STORE(COUNT, A)
END_ROUTINE

/* ---- SecFPR: output DESTINATION is the significand A:B, rounded, with the exponent HEAD + STEP ----
 *
 * A:B is zero or has bit 63 set, and bit 7 is its sticky bit. One adder rounds it and sums the exponent. */

ROUTINE(pack_start)
    STORE64(X, A, B)
    SPREAD(B, B, 31)
    MOV(C, LSR(A, 11))      /* the last bit kept takes the guard's place, among the bits that break a tie */
    INSERT(A, C, 10, 1)
    NOT(A)
    LOAD64(C, D, HEAD)
    INSERT(C, D, 13, 11)
    MOV(D, LSR(A, 7))
    INSERT(C, D, 24, 2)
    MOV(D, LSR(A, 9))
    INSERT(B, D, 24, 2)
    FLIP(B, IMM(1 << 12))
    SEC_AND(0, C, B)
END_ROUTINE

ROUTINE(pack)
    EACH_SHARE              /* bit 11 becomes the sign, and bit 24 whether all those bits are clear */
        RESULT(A, 0)
        LOAD(C, HEAD)
        STORE(STEP, A)
        MOV(B, LSR(A, 1))
        FLIP(B, IMM(1 << 11))
        INSERT(A, C, 0, 12)
        SEC_AND(0, A, B)
    END_SHARES
    EACH_SHARE
        RESULT(C, 0)
        LOAD64(A, B, X)
        LOAD(D, STEP)
        STORE(HEAD, C)
        LSR64(A, B, A, B, 10)
        INSERT(B, D, 21, 11)
        MOV(D, LSR(D, 13))
        MOV(D, LSL(D, 21))
        NOT(C)
        FIELD(C, C, 24, 1)
        MOV(E, IMM(0))
        DO(add_start)
    END_SHARES
    DO(add)
    EACH_SHARE
        DO(add_finish)
        LOAD(C, HEAD)
        LSR64(A, B, A, B, 1)
        MOV(C, LSR(C, 11))
        INSERT(B, C, 31, 1)
        OUTPUT64_TO(DESTINATION, A, B)
    END_SHARES
END_ROUTINE

/* ---- Gadgets ---- */

/* Replaces the sign and the exponent by the implicit bit, which is bit 0 of a register. */
#define SIGNIFICAND(high, implicit) FIELD(high, high, 0, 20) INSERT(high, implicit, 20, 1)

/* The first half of SecFprAdd. The option is XORed into the high word of input 1. It leaves in Y the
 * significand with the greater exponent, and the other for shift_sticky_finish. V is all ones if Y is input
 * 1's. */
ROUTINE(align)
    EACH_SHARE
        INPUT64(A, B, 0)
        INPUT64(C, D, 1)
        IF(SHARE == 0)
            OPTION(E)
            XOR(D, D, E)
        END_IF
        STORE64(X, A, B)
        XOR64(C, D, A, B)
        STORE64(Y, C, D)
        XOR(D, D, B)
        EXPONENT(A, B)
        EXPONENT(B, D)
        NOT(B)
        DO(add_short_start)
    END_SHARES
    DO(add_short)
    EACH_SHARE              /* swap */
        DO(add_short_finish)
        STORE(COUNT, A)
        STORE(V, D)
        LOAD64(A, B, X)
        LOAD64(C, E, Y)
        SEC_AND_XOR(0, D, C, A)
        SEC_AND_XOR(1, D, E, B)
    END_SHARES
    EACH_SHARE              /* Y is the operand with the greater exponent, and X the other */
        RESULT64(A, B)
        LOAD64(C, D, Y)
        STORE64(Y, A, B)
        MOV(E, LSR(B, 20))
        XOR(C, C, A)
        MOV(A, LSR(D, 31))
        OR(E, E, LSL(A, 12))
        STORE(HEAD, E)
        XOR(D, D, B)
        STORE64(X, C, D)
        DO(classify_start)
    END_SHARES
    DO(classify)
    EACH_SHARE              /* align the significands, with three more bits each */
        DO(classify_finish)
        LOAD64(A, B, Y)
        SIGNIFICAND(B, E)
        LSL64(A, B, A, B, 3)
        STORE64(Y, A, B)
        LOAD64(A, B, X)
        MOV(E, LSR(E, 11))
        SIGNIFICAND(B, E)
        LSL64(A, B, A, B, 3)
        DO(shift_start)
    END_SHARES
    DO(shift_sticky)
END_ROUTINE

/* The second half, on A:B, Y, and the HEAD in E. If the exponents are equal a difference may be negative, but
 * it is then exact, and in ones' complement its magnitude is free. */
ROUTINE(sum_start)
    LOAD64(C, D, Y)
    SPREAD(E, E, 12)
    XOR64(A, B, E, E)
    MOV(E, IMM(0))
    DO(add_start)
END_ROUTINE

ROUTINE(sum)
    DO(add_around)
    EACH_SHARE
        DO(add_finish)
        LOAD(D, HEAD)
        SPREAD(C, B, 31)
        XOR64(A, B, C, C)
        AND(C, C, IMM(1 << 11))
        XOR(D, D, C)
        STORE(HEAD, D)
        LSL64(A, B, A, B, 7)
        DO(normalise_start)
    END_SHARES
    DO(normalise)
    EACH_SHARE
        RESULT64(A, B)
        DO(pack_start)
    END_SHARES
    DO(pack)
END_ROUTINE

CIRCUIT(float_add)
    DO(align)
    EACH_SHARE
        DO(shift_sticky_finish)
        LOAD(E, HEAD)
        DO(sum_start)
    END_SHARES
    DO(sum)
END_CIRCUIT(float_add)

/* The sum and the difference, from one alignment. */
CIRCUIT(float_butterfly)
    DO(align)
    EACH_SHARE
        DO(shift_sticky_finish)
        LOAD(E, HEAD)
        STORE64(U, A, B)
        STORE(U + 2, E)
        DO(sum_start)
    END_SHARES
    DO(sum)
    LET(DESTINATION, 1)
    EACH_SHARE
        LOAD64(A, B, U)
        LOAD(E, U + 2)
        LOAD(C, V)
        AND(C, C, IMM(1 << 11))
        XOR(E, E, C)
        FLIP(E, IMM(1 << 12))
        STORE(HEAD, E)
        DO(sum_start)
    END_SHARES
    DO(sum)
END_CIRCUIT(float_butterfly)

/* X is the significand of an input, as if it were not zero. */
#define CONVERT_SIGNIFICAND(n, target) \
    EACH_SHARE INPUT64(A, B, n) FIELD(B, B, 0, 20) FLIP(B, IMM(1 << 20)) STORE64(X, A, B) END_SHARES \
    LET(TARGET, target) DO(convert)

/* The rest of SecFprMul, from the significands' product in W. The exponents are added in the bits that it
 * leaves free. */
ROUTINE(round_product)
    DO(compress_product)
    EACH_SHARE              /* bit 106 stops a carry, and bit 107 makes one: 1 - 1024 undoes a bias */
        DO(compress_finish)
        POINT_TO_INPUT(0) READ(I, 2 * SHARE + 1)
        POINT_TO_INPUT(1) READ(J, 2 * SHARE + 1)
        STORE64(Y, I, J)
        EXPONENT(I, I)
        EXPONENT(J, J)
        MOV(I, LSL(I, 2))
        MOV(J, LSL(J, 2))
        FLIP(I, IMM(2))
        FLIP(J, IMM(2))
        FLIP(J, IMM(1024 << 2))
        INSERT(D, I, 10, 22)
        INSERT(H, J, 10, 22)
        DO(add128_start)
    END_SHARES
    DO(add128)
    EACH_SHARE              /* X is the top of the product, and its low 51 bits are tested */
        DO(add128_finish)
        LOAD64(E, F, Y)
        XOR(G, E, F)
        MOV(G, LSR(G, 20))
        MOV(H, LSR(D, 12))
        INSERT(G, H, 0, 11)
        STORE(HEAD, G)
        EXPONENT(E, E)
        EXPONENT(F, F)
        OR(E, E, LSL(F, 16))
        STORE(Y, E)
        LSL64(C, D, C, D, 22)
        OR(C, C, LSR(B, 10))
        STORE64(X, C, D)
        FIELD(B, B, 0, 19)
        DO(is_zero_start)
    END_SHARES
    EACH_SHARE              /* the exponents join that test, a byte each */
        RESULT(A, 0)
        LOAD(C, Y)
        NOT(C)
        MOV(B, LSR(A, 16))
        FOR(limb, 2, 4)
            INSERT(A, C, 8 * limb, 8)
            MOV(C, LSR(C, 3))
            INSERT(B, C, 8 * limb, 8)
            MOV(C, LSR(C, 13))
        NEXT(limb)
        SEC_AND(0, A, B)
    END_SHARES
    FOLD(4)
    FOLD(2)
    FOLD(1)
    EACH_SHARE              /* normalise, and have bit 0 say whether both factors are nonzero */
        RESULT(F, 0)
        LOAD64(A, B, X)
        NOT(F)
        MOV(C, LSR(B, 31))
        STORE(STEP, C)
        SPREAD(D, B, 31)
        NOT(D)
        XOR(C, B, LSL(B, 1))
        XOR(C, C, LSR(A, 31))
        MOV(E, LSL(F, 7))
        INSERT(A, E, 0, 8)
        MOV(F, LSR(F, 8))
        INSERT(A, F, 8, 1)
        XOR(E, A, LSL(A, 1))
        MOV(F, LSR(F, 8))
        INSERT(E, F, 0, 1)
        MOV(F, LSR(F, 8))
        INSERT(F, D, 1, 31)
        SEC_AND_XOR(0, F, E, A)
        SEC_AND_XOR(1, D, C, B)
    END_SHARES
    EACH_SHARE
        RESULT64(A, B)
        SPREAD(C, A, 0)
        SEC_AND(0, C, A)
        SEC_AND(1, C, B)
    END_SHARES
    EACH_SHARE
        RESULT64(A, B)
        DO(pack_start)
    END_SHARES
    DO(pack)
END_ROUTINE

CIRCUIT(float_mul)
    CONVERT_SIGNIFICAND(0, U)
    CONVERT_SIGNIFICAND(1, V)
    DO(multiply)
    DO(round_product)
END_CIRCUIT(float_mul)

/* Input 1 is public, and all in its first share. */
CIRCUIT(float_mul_public)
    CONVERT_SIGNIFICAND(0, U)
    EACH_SHARE
        POINT_TO_INPUT(1)
        READ(A, 0)
        READ(B, 1)
        FIELD(B, B, 0, 20)
        OR(B, B, IMM(1 << 20))
        MOV(C, IMM(0))
        STORE128(V, A, B, C, C)
        DO(multiply_own)
        STORE128(W, A, B, C, D)
    END_SHARES
    DO(round_product)
END_CIRCUIT(float_mul_public)

/* The unsigned input 0 times 2^(e - 1085), rounded, where input 1 has the sign and the exponent e. */
CIRCUIT(float_compose)
    EACH_SHARE
        INPUT64(A, B, 1)
        MOV(B, LSR(B, 20))
        STORE(HEAD, B)
        INPUT64(A, B, 0)
        DO(normalise_start)
    END_SHARES
    DO(normalise)
    EACH_SHARE              /* the low byte becomes the sticky bit */
        RESULT64(A, B)
        STORE64(X, A, B)
        NOT(A)
        MOV(B, LSR(A, 4))
        SEC_AND(0, A, B)
    END_SHARES
    FOLD(2)
    FOLD(1)
    EACH_SHARE
        RESULT(C, 0)
        LOAD64(A, B, X)
        NOT(C)
        INSERT(A, C, 7, 1)
        DO(pack_start)
    END_SHARES
    DO(pack)
END_CIRCUIT(float_compose)

/* COUNT is the distance of input 0's exponent from the low half of the option, which has its sign. X is the
 * input, and classify_finish follows. */
ROUTINE(measure_exponent)
    EACH_SHARE
        INPUT64(A, B, 0)
        STORE64(X, A, B)
        EXPONENT(A, B)
        IF(SHARE == 0)
            OPTION(B)
        ELSE
            MOV(B, IMM(0))
        END_IF
        DO(add_short_start)
    END_SHARES
    DO(add_short)
    EACH_SHARE
        DO(add_short_finish)
        STORE(COUNT, A)
        STORE(STEP, A)
        LOAD(B, X + 1)
        MOV(D, B)
        DO(classify_start)
    END_SHARES
    DO(classify)
END_ROUTINE

/* SecFprScalePow2. The option is the power, in ones' complement. */
CIRCUIT(float_scale)
    DO(measure_exponent)
    EACH_SHARE
        DO(classify_finish)
        LOAD(A, STEP)
        SPREAD(E, E, 0)
        SEC_AND(0, E, A)
    END_SHARES
    EACH_SHARE
        RESULT(C, 0)
        LOAD64(A, B, X)
        INSERT(B, C, 20, 11)
        OUTPUT64(A, B)
    END_SHARES
END_CIRCUIT(float_scale)

/* The low half of the option is the complement of the exponent that stands for 2^61. Bit 16 rounds down, and
 * bit 17 to nearest. */
CIRCUIT(float_to_integer)
    DO(measure_exponent)
    EACH_SHARE              /* four times the magnitude, with a sticky bit */
        DO(classify_finish)
        LOAD64(A, B, X)
        SPREAD(C, B, 31)
        STORE(HEAD, C)
        INSERT(B, E, 20, 1)
        LSL64(A, B, A, B, 11)
        DO(shift_start)
    END_SHARES
    DO(shift_sticky)
    EACH_SHARE              /* it grows if sign & (guard | sticky), or to nearest if guard & (odd | sticky) */
        DO(shift_sticky_finish)
        STORE64(X, A, B)
        LOAD(B, HEAD)
        OPTION(C)
        MOV(C, LSR(C, 16))
        AND(B, B, C)
        AND(D, A, C)
        XOR(B, B, LSR(D, 1))
        STORE(SPARE, B)
        AND(B, C, LSR(A, 1))
        XOR(B, B, LSR(B, 1))
        DO(is_zero_start)
    END_SHARES
    EACH_SHARE
        RESULT(A, 0)
        LOAD(B, SPARE)
        NOT(A)
        SEC_AND(0, A, B)
    END_SHARES
    EACH_SHARE              /* -(x + 1) = ~x */
        RESULT(E, 0)
        LOAD64(A, B, X)
        LOAD(C, HEAD)
        LSR64(A, B, A, B, 2)
        XOR64(A, B, C, C)
        XOR(E, E, C)
        AND(E, E, IMM(1))
        MOV(C, IMM(0))
        MOV(D, IMM(0))
        DO(add_start)
    END_SHARES
    DO(add)
    EACH_SHARE
        DO(add_finish)
        OUTPUT64(A, B)
    END_SHARES
END_CIRCUIT(float_to_integer)
