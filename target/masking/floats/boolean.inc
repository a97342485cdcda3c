/* Circuits on Boolean shares of 64 bits. */

/* ---- Whether A:B is zero, into bit 0 of lane 0 ---- */

ROUTINE(is_zero_start)
    NOT(A)
    NOT(B)
    SEC_AND(0, A, B)
END_ROUTINE

ROUTINE(is_zero)
    FOR(level, 0, 5)
        FOLD(16 >> level)
    NEXT(level)
END_ROUTINE

/* ---- A:B shifted right by COUNT, into A:B. The bits that it drops are in C:D, where bit 0 is clear ---- */

#define SELECT_TO_SHIFT(bit) \
    STORE64(X, A, B) LOAD(C, COUNT) SPREAD(C, C, bit) SEC_AND(0, C, A) SEC_AND(1, C, B)

ROUTINE(shift_start)
    SELECT_TO_SHIFT(0)
END_ROUTINE

ROUTINE(shift)
    FOR(level, 0, 5)
        EACH_SHARE
            RESULT64(C, D)
            LOAD64(A, B, X)
            XOR64(A, B, C, D)
            XOR(A, A, LSR(C, 1 << level))
            XOR(A, A, LSL(D, 32 - (1 << level)))
            XOR(B, B, LSR(D, 1 << level))
            IF(level == 0)
                MOV(D, IMM(0))
            ELSE
                LOAD(D, SPARE)
            END_IF
            INSERT(D, C, 1 << level, 1 << level)
            STORE(SPARE, D)
            SELECT_TO_SHIFT(level + 1)
        END_SHARES
    NEXT(level)
END_ROUTINE

ROUTINE(shift_finish)
    RESULT64(D, C)
    LOAD64(A, B, X)
    XOR64(A, B, C, C)
    XOR(A, A, D)
    LOAD(C, SPARE)
END_ROUTINE

/* In place of `shift`: bit 0 is also set if any dropped bit was. */
ROUTINE(shift_sticky)
    DO(shift)
    EACH_SHARE
        DO(shift_finish)
        STORE64(X, A, B)
        INSERT(C, A, 0, 1)
        MOV(A, C)
        MOV(B, D)
        DO(is_zero_start)
    END_SHARES
    DO(is_zero)
END_ROUTINE

ROUTINE(shift_sticky_finish)
    RESULT(C, 0)
    LOAD64(A, B, X)
    NOT(C)
    INSERT(A, C, 0, 1)
END_ROUTINE

/* ---- A:B shifted left until bit 63 is set, into the lanes. COUNT gets the shift, and STEP one minus it ----
 *
 * The leading pairs of zeros are counted in unary, and each binary digit of such a count, or of its negative,
 * is a parity of unary ones. */

ROUTINE(normalise_start)
    STORE64(X, A, B)
    GROUP64(A, B, C)
    DO(is_zero_start)
END_ROUTINE

/* Shifts A:B left if D is all ones. */
#define SHIFT_LEFT_IF(n) \
    XOR(C, B, LSL(B, n)) XOR(C, C, LSR(A, 32 - (n))) XOR(E, A, LSL(A, n)) \
    SEC_AND_XOR(0, D, E, A) SEC_AND_XOR(1, D, C, B)

ROUTINE(normalise)
    FOR(level, 0, 4)        /* bits 33 - 2k and 32 - 2k: the high and the low half start with k zero pairs */
        EACH_SHARE
            RESULT(A, 0)
            NOT(A)
            MOV(B, LSR(A, 2 << level))
            NOT(A)
            NOT(B)
            SEC_AND(0, A, B)
        END_SHARES
    NEXT(level)
    EACH_SHARE              /* by 32, and the low half's count with it */
        RESULT(A, 0)
        LOAD(B, X)
        STORE(COUNT, A)
        SPREAD(D, A, 1)
        SEC_AND(0, D, B)
        XOR(B, A, LSL(A, 1))
        SEC_AND_XOR(1, D, B, A)
    END_SHARES
    EACH_SHARE
        RESULT64(C, D)
        LOAD64(A, B, X)
        LOAD(E, COUNT)
        XOR64(A, B, C, C)
        BIC(D, D, IMM(2))
        FIELD(F, E, 1, 1)   /* the count, and its negative, from the top digit down */
        MOV(C, LSR(D, 31))
        XOR(C, C, F)
        SPREAD(E, E, 31)
        INSERT(E, C, 0, 1)
        FOR(level, 0, 4)
            XOR(D, D, LSL(D, 16 >> level))
            FIELD(C, D, 33 - (16 >> level), 1)
            OR(F, C, LSL(F, 1))
            MOV(C, LSR(D, 31))
            OR(E, C, LSL(E, 1))
        NEXT(level)
        STORE(COUNT, F)
        STORE(STEP, E)
        SPREAD(D, F, 3)
        SHIFT_LEFT_IF(16)
    END_SHARES
    FOR(level, 1, 4)
        EACH_SHARE
            RESULT64(A, B)
            LOAD(D, COUNT)
            SPREAD(D, D, 3 - level)
            SHIFT_LEFT_IF(16 >> level)
        END_SHARES
    NEXT(level)
    EACH_SHARE
        RESULT64(A, B)
        LOAD(C, STEP)
        LOAD(E, COUNT)
        MOV(C, LSL(C, 1))
        OR(C, C, LSR(B, 31))
        STORE(STEP, C)
        SPREAD(D, B, 31)
        NOT(D)
        MOV(E, LSL(E, 1))
        INSERT(E, D, 0, 1)
        STORE(COUNT, E)
        SHIFT_LEFT_IF(1)
    END_SHARES
END_ROUTINE

/* ---- Share by share ---- */

/* Input 0 rotated left by the option, and ANDed with the public input 1. */
CIRCUIT(rotate)
    EACH_SHARE
        INPUT64(A, B, 0)
        OPTION(C)
        SPREAD(D, C, 5)
        XOR(E, A, B)
        AND(E, E, D)
        XOR64(A, B, E, E)
        AND(C, C, IMM(31))
        MOV(D, IMM(32))
        SUB(D, D, C)
        LSRV(E, B, D)
        LSRV(D, A, D)
        LSLV(A, A, C)
        LSLV(B, B, C)
        XOR64(A, B, E, D)
        POINT_TO_INPUT(1)
        READ(C, 0)
        READ(D, 1)
        AND(A, A, C)
        AND(B, B, D)
        OUTPUT64(A, B)
    END_SHARES
END_CIRCUIT(rotate)

/* The option is the bit. */
CIRCUIT(spread)
    EACH_SHARE
        INPUT64(A, B, 0)
        OPTION(C)
        LSRV(A, A, C)
        SUB(C, C, IMM(32))
        LSRV(B, B, C)
        XOR(A, A, B)
        SPREAD(A, A, 0)
        OUTPUT64(A, A)
    END_SHARES
END_CIRCUIT(spread)

/* ---- Gadgets ---- */

ROUTINE(output_lanes)
    EACH_SHARE
        RESULT64(A, B)
        OUTPUT64(A, B)
    END_SHARES
END_ROUTINE

#define OUTPUT_NOT_BIT(r) NOT(r) AND(r, r, IMM(1)) MOV(B, IMM(0)) OUTPUT64(r, B)

CIRCUIT(and)
    EACH_SHARE
        INPUT64(A, B, 0)
        INPUT64(C, D, 1)
        SEC_AND(0, A, C)
        SEC_AND(1, B, D)
    END_SHARES
    DO(output_lanes)
END_CIRCUIT(and)

CIRCUIT(select)
    EACH_SHARE
        INPUT64(E, A, 0)
        INPUT64(A, B, 1)
        INPUT64(C, D, 2)
        SPREAD(E, E, 0)
        XOR64(A, B, C, D)
        SEC_AND_XOR(0, E, A, C)
        SEC_AND_XOR(1, E, B, D)
    END_SHARES
    DO(output_lanes)
END_CIRCUIT(select)

/* Adds the inputs, or subtracts them if the option is all ones. */
ROUTINE(start_to_add_inputs)
    EACH_SHARE
        INPUT64(A, B, 0)
        INPUT64(C, D, 1)
        IF(SHARE == 0)
            OPTION(E)
            XOR64(C, D, E, E)
            AND(E, E, IMM(1))
        ELSE
            MOV(E, IMM(0))
        END_IF
        DO(add_start)
    END_SHARES
END_ROUTINE

CIRCUIT(add)
    DO(start_to_add_inputs)
    DO(add)
    EACH_SHARE
        DO(add_finish)
        OUTPUT64(A, B)
    END_SHARES
END_CIRCUIT(add)

CIRCUIT(borrow)
    DO(start_to_add_inputs)
    DO(find_carries)
    EACH_SHARE
        RESULT(A, 0)
        MOV(A, LSR(A, 31))
        OUTPUT_NOT_BIT(A)
    END_SHARES
END_CIRCUIT(borrow)

CIRCUIT(nonzero)
    EACH_SHARE
        INPUT64(A, B, 0)
        DO(is_zero_start)
    END_SHARES
    DO(is_zero)
    EACH_SHARE
        RESULT(A, 0)
        OUTPUT_NOT_BIT(A)
    END_SHARES
END_CIRCUIT(nonzero)

ROUTINE(start_to_shift_inputs)
    EACH_SHARE
        INPUT64(A, B, 1)
        STORE(COUNT, A)
        INPUT64(A, B, 0)
        DO(shift_start)
    END_SHARES
END_ROUTINE

CIRCUIT(shift)
    DO(start_to_shift_inputs)
    DO(shift)
    EACH_SHARE
        DO(shift_finish)
        OUTPUT64(A, B)
    END_SHARES
END_CIRCUIT(shift)

CIRCUIT(shift_sticky)
    DO(start_to_shift_inputs)
    DO(shift_sticky)
    EACH_SHARE
        DO(shift_sticky_finish)
        OUTPUT64(A, B)
    END_SHARES
END_CIRCUIT(shift_sticky)

CIRCUIT(normalise)
    EACH_SHARE
        INPUT64(A, B, 0)
        DO(normalise_start)
    END_SHARES
    DO(normalise)
    EACH_SHARE
        RESULT64(A, B)
        OUTPUT64(A, B)
        LOAD(A, COUNT)
        MOV(B, IMM(0))
        OUTPUT64_TO(1, A, B)
    END_SHARES
END_CIRCUIT(normalise)
