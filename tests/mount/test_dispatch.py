"""dispatch/, on the samples and on recordings of the programs in tests/data/programs/dispatch/."""
import collections
import json
import re

import harness

PROGRAMS = harness.DATA / "programs/dispatch"
GUARD = harness.DATA / "obfuscated/a.bin"
TEXT = "attack-at-dawn"


def rows(data, fields=-1):
    return [line.split(maxsplit=fields) for line in data.decode().splitlines()]


def rol32(value, count):
    value &= 0xffffffff
    return (value << count | value >> 32 - count) & 0xffffffff


class Samples(harness.Case):
    def setUp(self):
        super().setUp()
        self.facts = json.loads((GUARD.parent / "facts.json").read_text())

    def folders(self):
        mount = self.mount(GUARD)
        index = rows((mount / "dispatch/index.txt").read_bytes())
        self.assertEqual([row[1:2] + row[3:] for row in index],
                         [["vm", str(sum(self.facts["times_run"])), "33", "14"],
                          ["flattened", str(sum(self.facts["states"].values())), "7", "7"]])
        self.assertEqual({path.name for path in (mount / "dispatch").iterdir()},
                         {"README.txt", "index.txt", index[0][0], index[1][0]})
        return [mount / "dispatch" / row[0] for row in index]

    def test_the_bytecode_reads_as_its_source(self):
        program = rows((self.folders()[0] / "program.txt").read_bytes(), 4)
        self.assertEqual(sorted(int(row[1]) for row in program), self.facts["times_run"])
        effects = [row[4] for row in program]
        self.assertEqual([effects[i] for i in (0, 5, 7, 8, 12, 14, 15, 19, 20, 26, 32)],
                         ["r0 = 0", "r11 = 0x1f3d7", "r4 = r2", "r4 = r4 & r9", "r5 = r5 ^ r3",
                          "r5 = rol32(r5, 13)", "r5 = r5 + r6", "r2 = r2 + 1",
                          f"if r2 < r1 goto {program[6][0]}", "r6 = r6 >> 15", "exit"])

    def test_each_effect_gives_the_values_of_every_step(self):
        folder = self.folders()[0]
        effects = {row[0]: row[4] for row in rows((folder / "program.txt").read_bytes(), 4)}
        checked = 0
        for _, position, _, values in rows((folder / "steps.txt").read_bytes(), 3)[:-1]:
            if not re.fullmatch(r"r\d+ = [^m]*", effects[position]):
                continue
            read, written = ({name: int(value, 16)
                              for name, value in re.findall(r"(\w+)=(\w+)", side)}
                             for side in values.split("=>"))
            name, formula = effects[position].split(" = ")
            self.assertEqual({name: eval(formula, {"rol32": rol32}, read) & 0xffffffff}, written)
            checked += 1
        self.assertEqual(checked, 5 + 30 * 10 + 2 + 4 * 6)

    def test_the_flattened_function_has_its_true_edges(self):
        folder = self.folders()[1]
        program = rows((folder / "program.txt").read_bytes())
        self.assertEqual({row[0]: int(row[1]) for row in program}, self.facts["states"])
        edges = re.findall(r'n(\d+) -> n(\d+) \[label=" (\d+)', (folder / "cfg.dot").read_text())
        self.assertEqual({(program[int(a)][0], program[int(b)][0]): int(n) for a, b, n in edges},
                         {("0x71c3a90e", "0x71c3a90e"): 63, ("0x71c3a90e", "0xbe4417d"): 1,
                          ("0xbe4417d", "0xd20f6c55"): 63, ("0xd20f6c55", "0xbe4417d"): 62,
                          ("0xd20f6c55", "0x39aa02f1"): 1, ("0x39aa02f1", "0x8817e3b2"): 1,
                          ("0x8817e3b2", "0x4e6d9b38"): 18, ("0x4e6d9b38", "0x4e6d9b38"): 6,
                          ("0x4e6d9b38", "0x8817e3b2"): 17, ("0x4e6d9b38", "0xa5f07c19"): 1})

    def test_graphviz_finds_the_five_blocks_of_the_bytecode(self):
        self.need_tools("dot")
        drawn = self.run_tool("dot", "-Tplain", self.folders()[0] / "cfg.dot")
        kinds = collections.Counter(re.findall(rb"^(node|edge) ", drawn.stdout, re.M))
        self.assertEqual((kinds, drawn.stderr), ({b"node": 5, b"edge": 6}, b""))

    def test_a_later_mount_and_a_cut_give_the_same_lines(self):
        address = rows(self.cat(GUARD, "dispatch/index.txt"))[0][0]
        paths = [f"dispatch/{address}/{name}" for name in ("steps.txt", "program.txt", "cfg.dot")]
        fresh = self.cat(GUARD, *paths, options="nocache")
        self.assertEqual([self.cat(GUARD, *paths) for _ in range(2)], [fresh, fresh])
        self.assertEqual(rows(self.cat(GUARD, f"dispatch/{address}/steps/8000-8200.txt")),
                         [row for row in rows(self.cat(GUARD, paths[0]))
                          if 8000 <= int(row[0].split("-")[0]) <= 8200])

    def test_an_address_that_is_no_dispatcher(self):
        done = self.qbdtfs("--cat", GUARD, "dispatch/0x1234/program.txt", status=1)
        self.assertIn(b"no such dispatcher", done.stderr)

    def test_sqlite_has_one_interpreter_and_ciphers_have_none(self):
        index = rows(self.cat(harness.DATA / "official-sqlite.bin", "dispatch/index.txt"))
        self.assertEqual([row[1] for row in index], ["vm"])
        self.assertGreater(int(index[0][5]), 50)
        for trace in (harness.DATA / "crypto").glob("*.bin"):
            self.assertEqual(self.cat(trace, "dispatch/index.txt"), b"", trace)

    def test_threads_and_chunks_do_not_mix_steps_up(self):
        """Each call of the signer's machine runs its seven instructions for each byte in turn."""
        for name in "official-threads", "spec-v5-stream", "spec-x86-64":
            trace = harness.DATA / f"{name}.bin"
            (address, _, _, count, _, _), = rows(self.cat(trace, "dispatch/index.txt"))
            steps = rows(self.cat(trace, f"dispatch/{address}/steps.txt"))
            listing = [row[1] for row in rows(self.cat(trace, "trace.txt"), 2)]
            self.assertEqual(len(steps), int(count))
            self.assertEqual([listing[int(row[0].split("-")[0])] for row in steps],
                             [row[2] for row in steps])
            self.assertNotIn("?", [row[1] for row in steps])


class Recordings(harness.Case):
    def build(self, source, compiler, *flags):
        self.need_tools(compiler)
        self.run_tool(compiler, "-w", *flags, PROGRAMS / source, "-o", "program")

    def logged(self, source, style):
        self.build(source, "gcc", "-DLOG", f"-DSTYLE={style}")
        return [int(word, 0) for word in self.run_tool("./program", TEXT).stdout.split()]

    def record(self, source, build, style, function, kind):
        """The positions of the one dispatcher's steps, and its effects."""
        self.build(source, *build.split(), f"-DSTYLE={style}")
        self.qbdtfs("--record", "run.bin", "--function", function, "--", "./program", TEXT)
        index = rows(self.cat("run.bin", "dispatch/index.txt"))
        self.assertEqual([row[1] for row in index], [kind])
        steps = rows(self.cat("run.bin", f"dispatch/{index[0][0]}/steps.txt"))
        spans = [list(map(int, row[0].split("-"))) for row in steps]
        self.assertEqual([last + 1 for _, last in spans[:-1]], [first for first, _ in spans[1:]])
        program = rows(self.cat("run.bin", f"dispatch/{index[0][0]}/program.txt"), 4)
        (self.folder / "run.bin").unlink()
        return [int(row[1], 16) for row in steps], [row[4] for row in program]

    def test_stack_machines(self):
        offsets = self.logged("stack_machine.c", 1)
        for style, builds in enumerate((("gcc -O0", "clang -O2"), ("gcc -O2", "clang -O0"),
                                        ("gcc -O0",), ("gcc -O2",), ("gcc -O0", "clang -O2"),
                                        ("clang -O1",), ("gcc -O2",), ("gcc -O2", "clang -O2")), 1):
            for build in builds:
                with self.subTest(style=style, build=build):
                    positions, effects = self.record("stack_machine.c", build, style,
                                                     "interpret", "vm")
                    unit = 8 if style == 7 else 1
                    self.assertEqual([(at - positions[0]) // unit for at in positions], offsets)
                    self.assertEqual(effects[0], "mem32[sp + 4] = 0x811c9dc5; sp = sp + 4")
                    end = positions[0] + 39 * unit
                    self.assertEqual(effects[7], f"sp = sp - 4; if mem32[sp] == 0 goto {end:#x}")
                    self.assertEqual(effects[12], "mem32[sp] = rol32(mem32[sp], 5)")

    def test_only_the_test_that_chooses_is_a_jumps_condition(self):
        for build in "gcc -O0", "gcc -O2", "clang -O2":
            with self.subTest(build):
                positions, effects = self.record("jumps.c", build, 0, "interpret", "vm")
                at = {offset: f"{positions[0] + offset:#x}" for offset in range(0, 28, 2)}
                jump, loop, back = effects[5], effects[9], effects[13]
                self.assertRegex(loop, rf"^if [$\w]+ != 0 goto {at[2]}$")
                self.assertRegex(back, rf"; goto {at[4]} or {at[8]} \(when [$\w]+ != 0\)$")
                targets = re.search(r"; goto (\w+) or (\w+) or (\w+) \(when ", jump)
                self.assertEqual(targets and sorted(targets.groups()), [at[12], at[14], at[16]])

    def test_flattened_functions(self):
        for style, builds in enumerate((("clang -O0", "clang -O2"), ("gcc -O2", "clang -O0"),
                                        ("gcc -O2",), ("gcc -O2",), ("clang -O2",)), 1):
            states = self.logged("flattened.c", style)
            for build in builds:
                with self.subTest(style=style, build=build):
                    positions, effects = self.record("flattened.c", build, style,
                                                     "checksum", "flattened")
                    self.assertEqual(positions, states)
                    self.assertEqual(sum(effect.count("if ") > 0 for effect in effects), 2)

    def test_dispatchers_in_disguise(self):
        self.build("disguised.c", "gcc", "-DLOG")
        expected = sorted(["vm" if name.startswith("vm_") else "flattened", name, steps]
                          for name, steps in rows(self.run_tool("./program", TEXT).stdout))
        for build in "gcc -O0", "gcc -O2", "clang -O2":
            self.build("disguised.c", *build.split())
            self.qbdtfs("--record", f"{build}.bin", "--function", "main", "--", "./program", TEXT)
            index = rows(self.cat(f"{build}.bin", "dispatch/index.txt"))
            self.assertEqual(sorted(row[1:4] for row in index), expected, build)
            folders = {row[2]: row[0] for row in index}
            for name, line, effect in (("vm_keyed", 2, "stack[sp] = 9; sp = sp + 1"),
                                       ("vm_straight", 1, "r3 = ~r1")):
                program = rows(self.cat(f"{build}.bin", f"dispatch/{folders[name]}/program.txt"), 4)
                self.assertEqual(program[line][4], effect, build)

    def test_ordinary_code_has_no_dispatcher(self):
        for build in "gcc -O0", "clang -O2":
            self.build("ordinary.c", *build.split())
            self.qbdtfs("--record", f"{build}.bin", "--", "./program", TEXT)
            self.assertEqual(self.cat(f"{build}.bin", "dispatch/index.txt"), b"")
