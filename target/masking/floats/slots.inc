/* The slots of a circuit: a word for each share. Its frame ends with the last that it uses. */

#define LANE_SLOT(k) ((k) * 4 + ((k) / 2) * 32) /* four each, from 0, 4, 40 and 44 */
#define X 8           /* and 9: operands and results */
#define Y 10          /* and 11 */
#define COUNT 12      /* of a shift */
#define KEPT 13       /* these four are the adders' */
#define EVEN_SUM 14
#define ODD_SUM 15
#define EVEN_CARRY 16
#define HEAD 17       /* a float's exponent, its sign in bit 11, and in bit 12 whether a zero is positive */
#define STEP 18       /* what normalising adds to the exponent */
#define SPARE 19
#define U 20          /* four each: additive shares, or room for a butterfly */
#define V 24
#define W 28
#define SUM 32        /* a Boolean number of 128 bits */
#define ADDEND 36     /* and another */
#define BLINDED 40    /* eight, at two shares only, where lanes 2 and 3 are never used */
#define SLOTS 48
