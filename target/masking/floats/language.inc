/* The language of circuits. This file has what both dialects share, and then the circuits.
 *
 * A circuit is a sequence of blocks. EACH_SHARE ... END_SHARES runs a block once for each share, and scrubs
 * the core after each, so a block may be any map that is linear over its one share. The registers A to J do
 * not outlive it, and slots do. SEC_AND starts a PINI AND of two registers in one of four lanes, taken from 0
 * upwards, and the next block collects it with RESULT before it starts its own. BLOCK starts a single block
 * on a scrubbed core, which one probe may see as a whole.
 *
 *   MOV XOR AND OR BIC ADD SUB     One instruction. The last operand may be IMM, LSL or LSR
 *   ADDS ADCS SUBS SBCS UMAAL      The same, for long integers
 *   LSLV LSRV                      Shifts by the low byte of a register: 32 or more gives zero
 *   FIELD INSERT SPREAD            ubfx, bfi, and one bit in all 32 places
 *   LOAD STORE                     This share's slot. LOAD_OF reads that of another
 *   POINT_TO_* READ WRITE OPTION   Arguments and masks. SEC_AND and RESULT lose the pointer
 *   RESERVE                        Sets aside up to eight fresh masks for each pair of shares
 *   FOR IF LET ROUTINE DO          Control, which the assembler unrolls
 *
 * A number A:B has its low word in A. A routine NAME_start ends a block, NAME follows that block, and
 * NAME_finish begins the next. */

#define SHARES MASKLAB_SHARES

/* A public term enters the first share only. */
#define FLIP(r, operand) IF(SHARE == 0) XOR(r, r, operand) END_IF
#define NOT(r) FLIP(r, IMM(0xffffffff))

#define LOAD(r, slot) LOAD_OF(r, slot, SHARE)
#define LOAD64(low, high, slot) LOAD(low, slot) LOAD(high, (slot) + 1)
#define STORE64(slot, low, high) STORE(slot, low) STORE((slot) + 1, high)
#define LOAD128(a, b, c, d, slot) LOAD64(a, b, slot) LOAD64(c, d, (slot) + 2)
#define STORE128(slot, a, b, c, d) STORE64(slot, a, b) STORE64((slot) + 2, c, d)
#define INPUT64(low, high, n) POINT_TO_INPUT(n) READ(low, 2 * SHARE) READ(high, 2 * SHARE + 1)
#define OUTPUT64_TO(n, low, high) POINT_TO_OUTPUT(n) WRITE(2 * SHARE, low) WRITE(2 * SHARE + 1, high)
#define OUTPUT64(low, high) OUTPUT64_TO(0, low, high)
#define RESULT64(low, high) RESULT(low, 0) RESULT(high, 1)

#define XOR64(low, high, a, b) XOR(low, low, a) XOR(high, high, b)
#define XOR128 XOR64(A, B, E, F) XOR64(C, D, G, H)

/* low:high may be a:b. */
#define LSL64(low, high, a, b, n) MOV(high, LSL(b, n)) OR(high, high, LSR(a, 32 - (n))) MOV(low, LSL(a, n))
#define LSR64(low, high, a, b, n) MOV(low, LSR(a, n)) OR(low, low, LSL(b, 32 - (n))) MOV(high, LSR(b, n))

/* Lane 0 becomes its AND with itself, shifted right. */
#define FOLD(distance) EACH_SHARE RESULT(A, 0) MOV(B, LSR(A, distance)) SEC_AND(0, A, B) END_SHARES

#include "masking/floats/adders.inc"
#include "masking/floats/boolean.inc"
#include "masking/floats/additive.inc"
#include "masking/floats/binary64.inc"
