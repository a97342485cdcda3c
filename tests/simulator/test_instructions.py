"""Every supported instruction against Unicorn, with random registers, constants and operands."""

import random
import re
from itertools import product

import numpy as np
import pytest
from simulator.firmware import Reference, function, link, random_words

from masklab.capture.board import Operation
from masklab.capture.simulator import Call, Input, Output, Simulator
from masklab.capture.simulator.thumb import instruction

STATE_WORDS = 14 + 32 + 64  # r0 to r12 and the APSR, the FPU's registers, and memory
ROWS = 48
CONDITIONS = ["eq", "ne", "cs", "cc", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le"]

# A case runs between `load` and `save`, with 256 bytes of memory at sp.
HARNESS = (
    function("load", """
        add r1, r0, #184; vldm r1!, {s0-s31}; vldm r1, {s0-s31}; vpush {s0-s31}
        vldmdb r1!, {s0-s31}; vpush {s0-s31}; add r1, r0, #56; vldm r1, {s0-s31}
        ldr r1, [r0, #52]; msr apsr_nzcvqg, r1; ldm r0, {r0-r12}; bx lr""")
    + function("save", """
        mrs lr, apsr; vpush {s0-s31}; push {r0-r12, lr}; ldr r1, [sp, #440]; movs r2, #110
        1: pop {r0}; str r0, [r1], #4; subs r2, #1; bne 1b; pop {r1, r4-r11, pc}""")
    + function("each_row", """
        mov r8, lr; mov r4, r0; mov r5, r1; mov r6, r2; mov r7, r3
        1: mov r0, r4; mov r1, r5; blx r6; add r4, #440; add r5, #440; subs r7, #1; bne 1b; bx r8""")
)  # fmt: skip


def forms(template, **choices):
    """The template for every choice of its fields."""
    options = [[word.strip("-") for word in words.split()] for words in choices.values()]
    return [template.format(**dict(zip(choices, chosen, strict=True))) for chosen in product(*options)]


# $a to $e are different registers, $x to $z low ones that may coincide, and $p to $r any that may. $(m,n)
# is a number from m to n, $k a modified constant, $h a shift, and $m sets $a to an address. $f is any FPU
# register, and ~ is a space.
BINARY = "add adc sub sbc rsb and orr eor bic orn"
SINGLE = "ldr ldrb ldrh ldrsb ldrsh str strb strh"
CASES = {
    "arithmetic and logic": [
        *forms("{op}{s} $p, $q, {b}", op=BINARY, s="- s", b="$r $r,$h $r,rrx #$k"),
        *forms("{op}s $x, $y", op="add adc sub sbc and orr eor bic mul lsl lsr asr ror mvn mov neg"),
        *forms("{op}s $x, {b}", op="add sub", b="$y,$z $y,#$(0,7) #$(0,255)"),
        *forms("{op} $p, {b}", op="cmp cmn tst teq", b="$q $q,$h #$k"),
        *forms("{op} $x, {b}", op="cmp cmn tst", b="$y #$(0,255)"),
        *forms("{op}w $p, {n}, #$(0,4095)", op="add sub", n="$q sp pc"),
        "add $p, $q", "add $p, pc", "add $p, sp", "add $x, sp, #4*$(0,255)", "add $p, sp, $q, lsl #2",
        "sub sp, #4*$(0,127); mov $a, sp; add sp, #4*$=",
        "mov $a, sp; sub.w sp, sp, #1024; mov $b, sp; mov sp, $a",
    ],
    "moves and shifts": [
        *forms("{op}{s} $p, {b}", op="mov mvn", s="- s", b="$q $q,$h #$k"),
        *forms("{op}{s} $p, $q, {b}", op="lsl lsr asr ror", s="- s", b="$r #$(1,31)"),
        *forms("{op}s $x, $y, #{n}", op="lsr asr", n="$(1,31) 32"),
        "lsls $x, $y, #$(1,31)", "rrx $p, $q", "rrxs $p, $q", "movs $x, #$(0,255)", "movw $p, #$(0,65535)",
        "movt $p, #$(0,65535)", "mov $p, pc", "adr $x, 1f; .balign 4; nop; nop; 1:", "1: nop; adr.w $p, 1b",
    ],
    "bit fields": [
        *forms("{op} {d}", op="clz rbit rev rev16 revsh sxtb sxth uxtb uxth", d="$p,$q $x,$y"),
        *forms("{op} $p, $q, {field}", op="ubfx sbfx bfi", field="#$(0,16),#$(1,16) #0,#32 #31,#1"),
        *forms("{s}xt{size} $p, $q, ror #8*$(0,3)", s="s u", size="b h b16"),
        *forms("{s}xta{size} $p, $q, $r, ror #8*$(0,3)", s="s u", size="b h b16"),
        "bfc $p, #$(0,16), #$(1,16)", "pkhbt $p, $q, $r, lsl #$(0,31)", "pkhtb $p, $q, $r, asr #$(1,32)",
    ],
    "multiplies": [
        *forms("{op} $p, $q, $r", op="mul udiv sdiv smmul smmulr smulwb smulwt usad8"),
        *forms("smu{op} $p, $q, $r", op="ad adx sd sdx"),
        *forms("{op} $p, $q, $r, $a", op="mla mls smmla smmlar smmls smmlsr smlawb smlawt usada8"),
        *forms("sml{op} $p, $q, $r, $a", op="ad adx sd sdx"),
        *forms("{op} $a, $b, $p, $q", op="umull smull umlal smlal umaal smlald smlaldx smlsld smlsldx"),
        *forms("smul{h} $p, $q, $r; smla{h} $a, $b, $c, $d", h="bb bt tb tt"),
        *forms("smlal{h} $a, $b, $p, $q", h="bb bt tb tt"),
    ],
    "saturated and packed": [
        *forms("{m}{op} $p, $q, $r", m="s q sh u uq uh", op="add16 sub16 add8 sub8 asx sax"),
        *forms("{op} $p, $q, $r", op="qadd qsub qdadd qdsub sel"),
        *forms("{op}, $q{shift}", op="ssat~$p,#$(1,32) usat~$p,#$(0,31)",
               shift="- ,lsl#$(0,31) ,asr#$(1,31)"),
        "ssat $p, #32, $q", "usat $p, #0, $q", "ssat16 $p, #$(1,16), $q", "usat16 $p, #$(0,15), $q",
    ],
    "loads and stores": [
        *forms("$m; {op} $b, {at}", op=SINGLE,
               at="[$a,#$(-60,60)] [$a,#$(-60,60)]! [$a],#$(-255,255) [sp,#4*$(0,63)]"),
        *forms("$m; and $c, $c, #7; {op} $b, [$a, $c, lsl #$(0,3)]", op=SINGLE),
        *forms("add r1, sp, #64; and r2, r2, #31; {op} $x, [r1, r2]", op=SINGLE),
        *forms("add r1, sp, #64; {op} $x, [r1, #4*$(0,7)]", op="ldr ldrb ldrh str strb strh"),
        *forms("$m; {op}t $b, [$a, #$(0,60)]", op=SINGLE),
        *forms("{op} $p, 1f; b 2f; .balign 4; 1: .word $(0,4294967295); 2:", op="ldr ldr.w ldrb ldrsh"),
        *forms("$m; {op}d $b, $c, {at}", op="ldr str",
               at="[$a,#4*$(-9,9)] [$a,#4*$(-9,9)]! [$a],#4*$(-99,99)"),
        *forms("$m; {op}{mode} $a{w}, {{$b, $c, $d}}", op="ldm stm", mode="ia db", w="- !"),
        *forms("$m; ldrex{s} $b, [$a]; {between}; strex{s} $c, $d, [$a]", s="- b h", between="nop clrex"),
        "$m; ldrd $a, $b, [$a]", "$m; ldm $a, {$a, $b, $c}", "add r2, sp, #8; ldm r2, {r0, r2, r5}",
        "add r2, sp, #8; stm r2!, {r0, r3}; ldm r2!, {r1, r6}", "push {$a, $b, $c}; pop {$c, $d, $e}",
        "push {$a}; pop {$b}", "ldrd $a, $b, 1f; b 2f; .balign 4; 1: .word 12345, 67890; 2:",
        "$m; pld [$a]",
    ],
    "floating-point moves": [
        "vmov s$(0,31), $p", "vmov $p, s$(0,31)", "vmov.f32 s$(0,31), s$(0,31)", "vmov d$(0,15), $p, $q",
        "vmov $a, $b, d$(0,15)", "vmov s5, s6, $p, $q", "vmov $a, $b, s9, s10",
        "vmov.32 d$(0,15)[$(0,1)], $p", "vmov.32 $p, d$(0,15)[$(0,1)]",
        "vmov.f32 s$(0,31), #$(1,31).0", "vmov.f32 s3, #-0.1328125",
        *forms("$m; {op} {r}, [$a, #4*$(-9,9)]", op="vldr vstr", r="s$(0,31) d$(0,15)"),
        *forms("$m; {op}{mode}, {{{r}}}", op="vldm vstm",
               mode="ia~$a ia~$a! db~$a!", r="s3-s9 d2-d5"),
        "vpush {s4-s8}; vpop {s11-s15}", "vpush {d1-d3}; vpop {d7-d9}",
        "vldr s1, 1f; b 2f; .balign 4; 1: .word 777; 2:",
        "and $a, $a, #0xf0000000; vmsr fpscr, $a; vmrs $b, fpscr; vmrs APSR_nzcv, fpscr",
    ],
    "floating-point arithmetic": [
        *forms("v{op}.f32 $f, $f, $f", op="add sub mul nmul div mla mls nmla nmls fma fms fnma fnms"),
        *forms("v{op}.f32 $f, $f", op="abs neg sqrt cvt.s32 cvt.u32 cvtr.s32 cvtr.u32 cvtb.f16 cvtt.f16"),
        *forms("v{op} $f, $f", op="cvt.f32.s32 cvt.f32.u32 cvtb.f32.f16 cvtt.f32.f16"),
        *forms("vcvt.{op} s9, s9, #$(1,32)", op="f32.s32 f32.u32 s32.f32 u32.f32"),
        *forms("vcvt.{op} s9, s9, #$(0,16)", op="f32.s16 f32.u16 s16.f32 u16.f32"),
        *forms("v{op}.f32 $f, {b}; vmrs APSR_nzcv, fpscr", op="cmp cmpe", b="$f #0"),
    ],
    "control": [
        *forms("b{c}{w} 1f; add $a, #1; 1:", c=" ".join(CONDITIONS), w=".n .w"),
        *forms("cmp $p, $q; it {c}; add{c} $x, $y, $z", c=" ".join(CONDITIONS)),
        *forms("{op} $x, 1f; add $a, #1; 1:", op="cbz cbnz"),
        "itete ge; movge $x, #1; lsllt $y, $z, #3; mulge r1, r2, r1; mvnlt $z, $x",
        "ittt cs; addscs $a, $b, $c; cmpcs $x, $y; eorcs $x, $y",
        "itt mi; addmi $a, #1; bmi 1f; add $b, #1; 1:",
        "$m; ite hi; strhi $b, [$a], #4; ldrbls $c, [$a, #1]!", ".short 0xbfe8; adds $x, $y, $z",
        *forms("and $a, $a, #3; {t}; 3: add $b, #1; 4: add $b, #2; 5: add $b, #4; 6:",
               t="tbb~[pc,$a];1:.byte(3f-1b)/2,(4f-1b)/2,(5f-1b)/2,(6f-1b)/2"
                 " tbh~[pc,$a,lsl#1];1:.short(6f-1b)/2,(4f-1b)/2,(5f-1b)/2,(3f-1b)/2"
                 " adr~$c,1f;ldr~pc,[$c,$a,lsl#2];.balign~4;1:.word~3f+1,5f+1,4f+1,6f+1"),
        "and $a, $a, #4; add pc, $a; nop; add.w $b, #1; add.w $b, #2",
        *forms("and $a, $a, #4; adr $b, 1f + 1; add $b, $a; {jump}; .balign 4; 1: add.w $c, #1; add.w $c, #2",
               jump="bx~$b mov~pc,$b push~{$b};pop~{pc}"),
        *forms("{call}; b 2f; 1: add $b, #1; bx lr; 2:", call="bl~1f adr~$a,1f+1;blx~$a"),
        "nop; nop.w; dsb; dmb; isb; sev", "msr apsr_nzcvq, $p", "msr apsr_g, $p", "mrs $p, msp",
        "mrs $p, ipsr", "cpsid i; mrs $a, primask; cpsie i; mrs $b, primask",
    ],
}  # fmt: skip


def fill_in(template, chance):
    names = [f"r{number}" for number in range(13)]
    fields = dict(zip("abcde", chance.sample(names, 5), strict=True))
    fields |= {name: chance.choice(names[:8] if name in "xyz" else names) for name in "xyzpqr"}
    byte = chance.randrange(256)
    rotated = (byte | 128) << chance.randint(1, 24)
    fields["k"] = str(
        chance.choice([byte, byte * 0x10001, byte * 0x1000100, byte * 0x1010101, rotated, rotated])
    )
    fields["h"] = f"{chance.choice(['lsl', 'lsr', 'asr', 'ror'])} #{chance.randint(1, 31)}"

    def expand(match):
        if match[1]:
            fields["="] = str(chance.randint(int(match[1]), int(match[2])))
        return fields[match[3] or "="]

    address = chance.choice(["add $a, sp, #128", "and $a, $a, #28; add $a, sp; add $a, #96"])
    template = template.replace("$f", "s$(0,31)")
    return re.sub(r"\$(?:\((-?\d+),(\d+)\)|(.))", expand, template.replace("$m", address)).replace("~", " ")


def states(seed):
    """Random words, mixed with small numbers and with the edges of bytes, halves and words."""
    words = random_words(seed, ROWS, STATE_WORDS)
    edges = [0, 1, 31, 32, 33, 255, 256, 0x7FFF, 0x8000, 0x7F7F7F7F, 0x80808080, 0x7FFF7FFF, 0x80008000]
    edges = np.array([*edges, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF], np.uint32)
    kind = random_words(seed + 1, ROWS, STATE_WORDS) % 8
    mixed = np.select([kind < 3, kind == 3], [edges[words % len(edges)], words % 40], words)
    floats = [
        0,
        1,
        0x7FFFFF,
        0x3FC00000,
        0x40200000,
        0x477FF000,
        0x33000000,
        0x4F000000,
        0x7F800000,
        0x7F800000,
    ]
    floats = np.array([*floats, 0x7F800123, 0x7FC45678], np.uint32)[words % 12] | words & 1 << 31
    moderate = (words & 0x8FFFFFFF) + 0x38000000
    mixed[:, 14:46] = np.select([kind < 3, kind < 6], [floats, moderate], mixed)[:, 14:46]
    mixed[:, 13] = words[:, 13]
    return mixed


@pytest.mark.parametrize("family", CASES)
def test_instructions_agree_with_unicorn(family, tmp_path):
    chance = random.Random(family)
    cases = [fill_in(template, chance) for template in CASES[family] for _ in range(4)]
    bodies = (f"push {{r1, r4-r11, lr}}; bl load; {case}; b.w save" for case in cases)
    elf = link(tmp_path, HARNESS + "".join(function(f"case{i}", body) for i, body in enumerate(bodies)), "-w")
    operation = Operation(elf, "case0", (STATE_WORDS,), (STATE_WORDS,))
    fastest, portable = Simulator(operation), Simulator(operation, portable=True)
    reference, avx2 = Reference(fastest.program), Simulator(operation)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MASKLAB_NO_AVX512", "1")
        avx2.run([states(0)], 0, None)  # its first run chooses its kernels

    for index, case in enumerate(cases):
        before = states(2 * index)
        reference.write(0x60000000, before)
        reference.call(
            "each_row", 0x60000000, 0x60080000, reference.program.symbols[f"case{index}"] | 1, ROWS
        )
        expected = reference.read(0x60080000, ROWS, STATE_WORDS)
        calls = [Call(f"case{index}", (Input(0), Output(0)))]
        runs = [(fastest, slice(ROWS), id), (avx2, slice(ROWS), None)]
        runs += [(portable, slice(ROWS), None), (portable, slice(1), None)]
        for simulator, rows, sink in runs + [(fastest, [row], None) for row in range(6)]:
            (after,) = simulator.run([before[rows]], 0, sink, calls=calls).outputs
            assert np.array_equal(after, expected[rows]), (case, np.argwhere(after != expected[rows])[:4])


def test_the_cases_reach_every_kind_of_instruction(tmp_path):
    chance = random.Random(0)
    source = "".join(f"{fill_in(template, chance)}\n" for cases in CASES.values() for template in cases)
    program = Simulator(Operation(link(tmp_path, function("f", source), "-w"), "f", (), ())).program
    code = next(segment for segment in program.segments if segment.executable)
    mnemonics = {
        program.decode(at)[0].removesuffix(".w") for at in range(code.address, code.address + code.size, 2)
    }
    assert [
        pattern for pattern, _ in instruction.PATTERNS if not any(map(pattern.fullmatch, mnemonics))
    ] == []
