"""diff/ and calls/N/diff/M/, on recordings of tests/programs/compared.c and on samples."""
import harness
import made_traces

SAMPLES = harness.ROOT / "tests/data/obfuscated"


def rows(path):
    return [line.split() for line in path.read_text().splitlines()]


def span(text):
    first, last = map(int, text.split("-"))
    return range(first, last + 1)


class Diff(harness.Case):
    def check_flow(self, folder, listings, wanted):
        """The stretches cover `wanted` on each side in order, and shared ones are the same code."""
        covered = [[], []]
        for kind, *spans, _ in rows(folder / "flow.txt"):
            self.assertEqual([text != "-" for text in spans], [kind != ">", kind != "<"])
            numbers = [span(text) if text != "-" else [] for text in spans]
            if kind == "=":
                self.assertEqual(*([listing[n][1] for n in side]
                                   for listing, side in zip(listings, numbers)))
            for side, more in zip(covered, numbers):
                side.extend(more)
        self.assertTrue(covered == [list(side) for side in wanted])


class Samples(Diff):
    def test_runs_that_differ_only_in_a_select(self):
        diff = self.mount(SAMPLES / "a.bin", "-o", f"compare={SAMPLES / 'b.bin'}") / "diff"
        self.assertIn("control: same\n", (diff / "summary.txt").read_text())
        self.assertEqual([(row[4], row[-3:]) for row in rows(diff / "decisions.txt")],
                         [("cset", ["false", "|", "true"]), ("csel", ["true", "|", "false"])])
        self.assertEqual(rows(diff / "inputs.txt")[0][5:], ["6f6e", '"on"', "|", "787a", '"xz"'])
        lines = (diff / "values.txt").read_text().splitlines()
        for prefix, name, shown in ("< ", "a", lines[::2]), ("> ", "b", lines[1::2]):
            listing = self.cat(SAMPLES / f"{name}.bin", "trace.txt").decode().splitlines()
            self.assertEqual(shown, [prefix + listing[int(line.split()[1])] for line in shown])

    def test_a_trace_does_not_differ_from_itself(self):
        for name in "official-threads", "spec-x86-64", "spec-minimal", "official-sampling":
            path = harness.ROOT / f"tests/data/{name}.bin"
            summary = self.cat(path, "diff/summary.txt", options=f"compare={path}").decode()
            self.assertRegex(summary, r"(?s)^control: same\ndata: same\n.*only_ours: 0\n"
                                      r"only_theirs: 0\n.*inputs: 0\n$")

    def test_a_run_that_ends_early(self):
        short, long = (made_traces.counting(self.folder / f"{n}.bin", n) for n in (2, 7))
        self.assertEqual(self.cat(short, "diff/flow.txt", options=f"compare={long}"),
                         b"= 0-39999 0-39999 sub_400000\n> - 40000-139999 sub_400000\n")

    def test_refusals_give_the_cause(self):
        x86 = harness.ROOT / "tests/data/spec-x86-64.bin"
        for options, cause in (("", b"-o compare=TRACE"), (f"compare={x86}", b"x86_64 code"),
                               ("compare=missing.bin", b"missing.bin: No such file")):
            done = self.qbdtfs("-o", options, "--cat", SAMPLES / "a.bin", "diff/flow.txt", status=1)
            self.assertIn(cause, done.stderr)


class Recordings(Diff):
    def setUp(self):
        super().setUp()
        self.need_tools("cc")
        self.run_tool("cc", "-O1", "-o", "compared", harness.ROOT / "tests/programs/compared.c")

    def compare(self, ours, theirs, *flags):
        """Their run has a longer environment, so its stack lies elsewhere."""
        for name, words, padding in ("ours", ours, ""), ("theirs", theirs, "x" * 1001):
            self.qbdtfs("--record", name, *flags, "--", "./compared", *words,
                        env=dict(self.environment, PADDING=padding))
        mount = self.mount(self.folder / "ours", "-o", f"compare={self.folder / 'theirs'}")
        self.listings = [list(map(str.split, self.cat(name, "trace.txt").decode().splitlines()))
                         for name in ("ours", "theirs")]
        self.check_flow(mount / "diff", self.listings, [range(len(side)) for side in self.listings])
        return mount

    def test_a_good_and_a_bad_key(self):
        mount = self.compare(["key", "12345678", "0016"], ["key", "12x45678", "4000"])
        calls = [span(row[-1][len("trace/"):-len(".txt")])
                 for row in rows(mount / "functions/check_key/calls.txt")]
        inside = [row for row in rows(mount / "diff/flow.txt")
                  if row[0] != "=" and row[3] in ("check_key", "only_for_a_letter")]
        self.assertEqual([row[0] for row in inside], [">"])
        self.assertGreater(len(span(inside[0][2])), 300)
        decisions = [row for row in rows(mount / "diff/decisions.txt") if row[3] == "check_key"]
        self.assertEqual(len(decisions), 1)
        self.assertIn(int(decisions[0][0]), calls[0])
        # The key lies in another heap block and the frame on another stack, yet until the third
        # byte is read nothing differs. In the second call nothing does but what it saves.
        different = [int(row[1]) for row in rows(mount / "diff/values.txt")[::2]
                     if row[3] not in ("push", "pop")]
        first = next(n for n in different if n in calls[0])
        self.assertRegex(" ".join(self.listings[0][first]), r"R1@\w+=0x33")
        self.assertFalse([n for n in different if n in calls[1]])
        self.assertIn('33 "3" | 78 "x"', (mount / "diff/inputs.txt").read_text())

        diff = mount / f"calls/{calls[0][0]}/diff/{calls[1][-1]}"
        self.check_flow(diff, [self.listings[0]] * 2, calls)
        self.assertIn("control: same\n", (diff / "summary.txt").read_text())
        self.assertEqual([row[5:] for row in rows(diff / "inputs.txt")],
                         [[b"2345678".hex(), '"2345678"', "|", "31" * 7, '"1111111"']])

    def test_a_parser_meets_again_after_longer_numbers_and_lists(self):
        mount = self.compare(["parse", "[1,[22,333],4444,[5],6]"],
                             ["parse", "[111,[22,333,7,8],4,[5],6]"], "--function", "list")
        alone = [(row[0], row[3]) for row in rows(mount / "diff/flow.txt") if row[0] != "="]
        self.assertEqual(alone, [(">", "number"), (">", "list"), ("<", "number")])

    def test_a_detour_in_a_loop_costs_no_iteration(self):
        mount = self.compare(["long", "40", "0"], ["long", "40", "1"], "--module", "compared")
        summary = dict(line.split(": ") for line in
                       (mount / "diff/summary.txt").read_text().splitlines())
        self.assertEqual((summary["partings"], summary["only_ours"]), ("40", "0"))


class Limits(harness.Case):
    def test_too_many_stretches_are_refused(self):
        self.need_tools("cc", "valgrind")
        self.run_tool("cc", "-O1", "-o", "limits", harness.DATA / "programs/limits.c")
        for way in "01":
            self.qbdtfs("--record", f"{way}.bin", "--function", "two_ways", "--", "./limits", way)
        done = self.qbdtfs("-o", "compare=1.bin", "--cat", "0.bin", "diff/flow.txt", status=1)
        self.assertIn(b"more stretches than the limit of 2097152", done.stderr)
