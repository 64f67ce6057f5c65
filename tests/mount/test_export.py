"""export/, as its readers take it, against the emulator's truth."""
import collections
import gzip
import json
import re
import struct

import harness
import made_traces

UNKNOWN = 0x3f3f3f3f3f3f3f3f
TENET_ARM = [f"x{n}" for n in range(29)] + ["fp", "lr", "sp", None, "pc"]
TENET_X86 = "rax rbx rcx rdx rsi rdi r8 r9 r10 r11 r12 r13 r14 r15 rbp rsp rip".split()
EVENT = re.compile(r'\[(\d+)\] (\w+): \{ thread = "(\w+)" \}(?:, \{ (.*) \})?')
FIELD = re.compile(r'(\w+) = (?:"((?:\\.|[^"\\])*)"|([-\w]+))')

Event = collections.namedtuple("Event", "number name thread fields")


def sample(name):
    path = harness.DATA / f"{name}.bin"
    truth = json.loads(gzip.decompress(path.with_suffix(".truth.gz").read_bytes()))
    truth["base"], truth["slide"] = struct.unpack_from("<2Q", path.read_bytes(), 16)
    return path, truth


def parse_event(line):
    number, name, thread, fields = EVENT.fullmatch(line).groups("")
    return Event(int(number), name, thread,
                 {key: int(value, 0) if value else re.sub(r"\\(.)", r"\1", text)
                  for key, text, value in FIELD.findall(fields)})


class Ctf(harness.Case):
    def babeltrace(self, folder, *options):
        self.need_tools("babeltrace2")
        done = self.run_tool("babeltrace2", "--color=never", "--no-delta", *options, folder)
        self.assertEqual(done.stderr, b"")
        return done.stdout

    def events(self, mount):
        text = self.babeltrace(mount / "export/ctf", "--clock-cycles")
        return [parse_event(line) for line in text.decode().splitlines()]

    def check_instructions(self, events, truth):
        counts = collections.Counter(event.name for event in events)
        self.assertEqual([counts["instruction"], counts["read"], counts["write"]],
                         [truth["instructions"], truth["reads"], truth["writes"]])
        by_number = collections.defaultdict(list)
        for event in events:
            by_number[event.number, event.name].append(event.fields)
        for state in truth["samples"]:
            pc = state["before"][-1 if len(state["before"]) == 34 else 16] - truth["slide"]
            self.assertEqual(by_number[state["sample"], "instruction"], [{"pc": pc}])
            found = [[name[0], access["address"],
                      (access["value"] | access.get("value_high", 0) << 64)
                      .to_bytes(access["size"], "little").hex()]
                     for name in ("read", "write") for access in by_number[state["sample"], name]]
            self.assertEqual(sorted(found), sorted(state["accesses"]))

    def check_calls(self, events, tree):
        """Returns pair with calls, and the calls are those of calls/tree.txt."""
        stacks, calls = collections.defaultdict(list), []
        for event in events:
            stack = stacks[event.thread]
            if event.name == "return":
                call = stack.pop()
                self.assertEqual((event.fields["name"], event.fields["depth"]),
                                 (call["name"], len(stack)))
                result = event.fields.get("result")
                self.assertEqual(call["text"].rsplit(" = ")[-1],
                                 "?" if result is None else hex(result))
            elif event.name in ("call", "syscall"):
                calls.append(f"{event.number} {len(stack)} {event.fields['text']}")
                stack += [event.fields] * (event.name == "call")
        self.assertEqual([stack for stack in stacks.values() if stack], [])
        self.assertEqual(calls, [re.sub(r" \S*trace/\S+$", "", " ".join(line.split(None, 2)))
                                 for line in tree.splitlines()])

    def test_babeltrace_reads_what_ran(self):
        for name in ("official-threads", "official-ios-v8", "spec-x86-64"):
            with self.subTest(name):
                path, truth = sample(name)
                mount = self.mount(path)
                events = self.events(mount)
                self.check_instructions(events, truth)
                self.check_calls(events, (mount / "calls/tree.txt").read_text())
                if name == "official-threads":
                    self.assertEqual(collections.Counter(
                        event.thread for event in events if event.name == "instruction"),
                        truth["threads"])

    def test_qbdtfs_reads_it_from_a_mount(self):
        folder = self.mount(harness.DATA / "official-threads.bin") / "export/ctf"
        self.assertEqual((self.mount(folder) / "events.txt").read_bytes(),
                         self.babeltrace(folder, "--clock-seconds"))

    def test_what_is_not_known_is_left_out(self):
        accesses = [(1, 4, 8, 7), (2, 0, 32, 7), (2, 1, 0, 7), (3, 0, 1, 7)]
        records = struct.pack("<4Bh", 0, 0, 0, len(accesses), 4) + b"".join(
            struct.pack("<2BH4x3Q", kind, flags, size, 0x5000, value, 0)
            for kind, flags, size, value in accesses)
        header = bytearray(made_traces.header(1))
        header[56:72] = b'/a"b\\\n\xff*/;}\xc3\xa9\0\0\0'
        (self.folder / "odd.bin").write_bytes(header + records)
        events = self.events(self.mount(self.folder / "odd.bin"))
        self.assertEqual({event.thread for event in events}, {"unknown"})
        self.assertEqual([(event.name, event.fields) for event in events][1:-1], [
            ("instruction", {}),
            ("read", {"address": 0x5000, "size": 8}),
            ("read", {"address": 0x5000, "size": 1}),
            ("write", {"address": 0x5000, "size": 32}),
            ("write", {"address": 0x5000}),
            ("write", {"address": 0x5000, "size": 1, "value": 7})])
        self.assertNotIn("address", events[0].fields)
        self.assertNotIn("result", events[-1].fields)

    def test_the_index_lists_packets_of_about_a_megabyte(self):
        mount = self.mount(made_traces.counting(self.folder / "count.bin", 20))
        folder = mount / "export/ctf"
        self.assertEqual(sorted(str(path.relative_to(folder)) for path in folder.rglob("*")),
                         ["index", "index/thread_1.idx", "metadata", "thread_1"])
        self.assertTrue((folder / "metadata").read_text().startswith("/* CTF 1.8"))
        stream = (folder / "thread_1").read_bytes()
        index = (folder / "index/thread_1.idx").read_bytes()
        self.assertEqual(struct.unpack_from(">4I", index), (0xc1f1dcc1, 1, 1, 72))
        at = number = 0
        for sequence, entry in enumerate(struct.iter_unpack(">9Q", index[16:])):
            magic, _, instance, begin, end, content, bits, _ = struct.unpack_from(
                "<2I6Q", stream, at)
            self.assertEqual((magic, begin), (0xc1fc1fc1, number))
            self.assertEqual(entry, (at, bits, content, begin, end, 0, 0, instance, sequence))
            at, number = at + bits // 8, end + 1
            self.assertTrue(1 << 19 < bits // 8 < 2 << 20 or at == len(stream), bits // 8)
        self.assertEqual((at, number), (len(stream), 20 * made_traces.BLOCK_INSTRUCTIONS))
        last = self.babeltrace(folder, "--clock-cycles", "--clock-gmt", "--begin=0.000399999")
        self.assertEqual([parse_event(line)[:2] for line in last.decode().splitlines()],
                         [(399999, "instruction"), (399999, "return")])


class Tenet(harness.Case):
    def check_thread(self, path, truth, thread):
        """Gives how many sampled registers were marked as not known."""
        names = TENET_X86 if "x86" in path.name else TENET_ARM
        listing, export = (self.cat(path, name).decode().splitlines() for name in (
            f"threads/{thread}/trace.txt", f"export/tenet/{thread}.trace"))
        self.assertEqual(len(export), len(listing))
        samples = {state["sample"]: state for state in truth["samples"]}
        registers, unknown, before = {}, 0, None
        for instruction, line in zip(listing, export):
            items = [item.split("=") for item in line.split(",")]
            changes = [(key, int(value, 16)) for key, value in items if key not in ("mr", "mw")]
            self.assertEqual((len(changes), changes[-1][0]), (len(dict(changes)), names[-1]))
            registers.update(changes)
            if before and " # " not in before[1] and "sampling" not in path.name:
                self.assertEqual(
                    sorted(item for item in items if item[0] in ("mr", "mw")),
                    sorted(["m" + kind, f"{at:#x}:{data}"] for kind, at, data in before[0]))
            state = samples.get(int(instruction.split(" ", 1)[0]))
            before = state and (state["accesses"], instruction)
            if state:
                unknown += list(registers.values()).count(UNKNOWN)
                self.assertEqual(registers, {
                    name: UNKNOWN if registers[name] == UNKNOWN else value
                    for name, value in zip(names, state["before"]) if name})
        return unknown

    def test_frinet_and_ghidra_get_the_slide_and_their_register_names(self):
        for name, base in (("spec-v4", 0x7a3c200000), ("spec-x86-64", 0x7a3c200000)):
            mount = self.mount(harness.ROOT / f"tests/data/{name}.bin")
            self.assertIn(f"module_base: {base:#x}\n", (mount / "info.txt").read_text())
            tenet, frinet, ghidra = ((mount / "export" / tool / "4242.trace").read_text()
                                     for tool in ("tenet", "frinet", "ghidra"))
            self.assertTrue(frinet == f"slide={base:#x}\n{tenet}")
            self.assertTrue(ghidra == frinet.replace("fp=", "x29=").replace("lr=", "x30="))

    def test_what_the_kernel_wrote_is_an_access(self):
        (self.folder / "note").write_text("attack at dawn")
        self.qbdtfs("--record", "run.bin", "--", "head", "note")
        name = self.qbdtfs("--ls", "run.bin", "export/tenet").stdout.split()[-1].decode()
        self.assertRegex(self.cat("run.bin", f"export/tenet/{name}").decode(),
                         rf",mw=0x\w+:{b'attack at dawn'.hex()}\n")

    def test_the_state_is_the_emulators(self):
        for name in ("official-threads", "official-ios-v8", "spec-x86-64", "spec-v6-tiny-blocks"):
            path, truth = sample(name)
            for thread in truth.get("threads") or ["4242"]:
                with self.subTest(name, thread=thread):
                    self.assertEqual(self.check_thread(path, truth, thread), 0)

    def test_no_register_is_stale_between_anchors(self):
        self.assertGreater(self.check_thread(*sample("official-sampling"), "4242"), 0)


class Coverage(harness.Case):
    def test_blocks_cover_just_what_ran(self):
        for name in ("official-ios-v8", "official-threads", "official-sampling"):
            with self.subTest(name):
                path, truth = sample(name)
                *lines, table = self.cat(path, "export/coverage.drcov").split(b"\n", 6)
                _, base, end, _, _ = lines[4].decode().split(", ")
                blocks = list(struct.iter_unpack("<IHH", table))
                self.assertEqual(lines[5].decode(), f"BB Table: {len(blocks)} bbs")
                ran = sorted(at for at, _ in truth["hits"])
                self.assertEqual([at for start, size, _ in blocks
                                  for at in range(start, start + size, 4)], ran)
                self.assertEqual((int(base, 16), int(end, 16)),
                                 (truth["base"], truth["base"] + ran[-1] + 4))
