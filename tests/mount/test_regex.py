"""search/regex, against Python's own regular expressions run on each line of trace.txt."""
import random
import re

import harness

PATTERNS = [
    r"ldr", r"^10 ", r"taken$", r"=0x0\b", r"ldr w\d+, .*=0x0$", r"eor|strb", r"(?i)LDRB", r"^",
    r"nothing like it", r"mov\s+x0,\s", r"ret\s", r"[^x]$", r"ret(?!\s)", r"\A12\d ", r"n\Z",
    r"taken\D", r"taken[^0]", r"stp?r", r"sub{0,1} s", r"ldrb*? ", r"(add|sub) sp", r"x2[]9]",
    r"(?:ld)?r x(1|2)\d", r"\[sp, #0x\d+\]!", r"(x\d+)=.* => \1=", r"\x62l ", r"[\b-z]\n",
    r"(?<!\s)1234 ", r"a.d", r"(ldp)?|", "taken\n", r"[|]?cbz", r"\|?cbn?z",
]


def file_name(pattern):
    return "".join(f"%{ord(c):02x}" if c in "%/\n" else c for c in pattern) + ".txt"


class Regex(harness.Case):
    def setUp(self):
        super().setUp()
        self.root = self.mount(harness.SAMPLE)
        self.lines = (self.root / "trace.txt").read_bytes().splitlines()

    def matching(self, pattern, lines):
        compiled = re.compile(pattern.encode())
        return b"".join(line + b"\n" for line in lines if compiled.search(line))

    def test_gives_the_lines_that_match(self):
        for pattern in PATTERNS:
            found = (self.root / "search/regex" / file_name(pattern)).read_bytes()
            self.assertTrue(found == self.matching(pattern, self.lines), pattern)

    def test_random_patterns_on_a_range(self):
        chance = random.Random(1)
        items = ["ld", "r", " ", "x", "0x", "0", "=", ",", ".", r"\d", r"\s", r"\b", r"\[", "[0-9]",
                 "[^ ]", "(x|w)", "(?:r x)", "e"]
        for _ in range(150):
            pattern = "".join(item + (chance.choice(["", "", "", "?", "*", "+", "{2}", "|"])
                                      if item != r"\b" else "")
                              for item in chance.choices(items, k=chance.randint(2, 5)))
            path = self.root / "search/regex" / file_name(pattern)[:-len(".txt")] / "500-999.txt"
            self.assertEqual(path.read_bytes(), self.matching(pattern, self.lines[500:1000]),
                             pattern)

    def test_a_bad_pattern_gets_its_reason(self):
        self.assertFalse((self.root / "search/regex/(ldr.txt").exists())
        for pattern, reason in (("(ldr", b"at byte 4: missing closing parenthesis"),
                                ("*", b"quantifier"),
                                (r"^(\w|\W|.)*(?<!.)\d$", b"backtracks too much")):
            done = self.qbdtfs("--cat", harness.SAMPLE, f"search/regex/{pattern}.txt", status=1)
            self.assertIn(reason, done.stderr)
