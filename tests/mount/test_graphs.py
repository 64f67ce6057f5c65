"""The graphs as Graphviz reads them, and the counts in them against the emulator's."""
import collections
import gzip
import json
import re
import xml.etree.ElementTree as ElementTree

import harness

SAMPLES = ("official-android-v9", "official-threads", "spec-x86-64", "spec-minimal")
AWKWARD = ['a"]; x -> y [label="b', "tail\\", "\\N\\G&amp;&#10;<b>{p|q}", "a;b;c", "#f(int) 12"]


class Graphs(harness.Case):
    def text(self, trace, *paths, options=""):
        return self.cat(trace, *paths, options=options).decode()

    def test_blocks_hold_what_the_emulator_ran(self):
        for name in SAMPLES:
            trace = harness.DATA / f"{name}.bin"
            truth = json.loads(gzip.decompress(trace.with_suffix(".truth.gz").read_bytes()))
            index = self.text(trace, "functions/index.txt").splitlines()
            graphs = self.text(trace, *(f"functions/{row.split()[0]}/cfg.dot" for row in index))
            hits = collections.Counter()
            for runs, code in re.findall(r'label="(\d+) runs?, .*((?:\n +\+ .*)+)', graphs):
                for address in re.findall(r'\+ "(0x\w+)', code):
                    hits[int(address, 16)] += int(runs)
            self.assertEqual(hits, dict(truth["hits"]), name)

    def test_edges_are_the_steps_of_a_leaf_function(self):
        folder, image = "functions/interpret", f"image={harness.DATA / 'signer.elf'}"
        lines = self.text(harness.SAMPLE, f"{folder}/trace.txt", options=image).splitlines()
        ran = [line.split()[1:3] for line in lines]
        steps = collections.Counter((first[0], second[0]) for first, second in zip(ran, ran[1:])
                                    if first[1] != "ret")
        graph = self.text(harness.SAMPLE, f"{folder}/cfg.dot", options=image)
        blocks, drawn = {}, {}
        for node, runs, code in re.findall(r'(n\d+) \[label="(\d+) run.*((?:\n +\+ .*)+)', graph):
            blocks[node] = re.findall(r'\+ "(0x\w+)', code)
            drawn.update(dict.fromkeys(zip(blocks[node], blocks[node][1:]), int(runs)))
        for first, second, count in re.findall(r'(n\d+) -> (n\d+) \[label=" (\d+)', graph):
            drawn[blocks[first][-1], blocks[second][0]] = int(count)
        self.assertEqual(drawn, steps)

    def test_stacks_and_outline_cover_every_instruction_once(self):
        for name in SAMPLES + ("official-sqlite",):
            trace = harness.DATA / f"{name}.bin"
            index = [row.split() for row in self.text(trace, "functions/index.txt").splitlines()]
            own = collections.Counter()
            for line in self.text(trace, "calls/stacks.folded").splitlines():
                stack, count = line.rsplit(" ", 1)
                own[stack.split(";")[-1]] += int(count)
            self.assertEqual(own, {row[1]: int(row[3]) for row in index}, name)
            following = 0
            for line in self.text(trace, "analysis/folded.txt").splitlines():
                first, last = map(int, line.split()[0].split("-"))
                self.assertEqual(first, following, name)
                self.assertGreaterEqual(last, first, name)
                following = last + 1
            self.assertEqual(following, sum(own.values()), name)

    def drawn(self, graph):
        """The lines of text in the picture, and how many nodes it has."""
        done = self.run_tool("dot", "-Tsvg", input=graph)
        self.assertEqual(done.stderr, b"")
        picture = ElementTree.fromstring(done.stdout)
        return ([text.text for text in picture.findall(".//{*}text")],
                len(picture.findall(".//{*}g[@class='node']")))

    def test_names_stay_text(self):
        self.need_tools("dot")
        index = self.text(harness.SAMPLE, "functions/index.txt").splitlines()
        addresses = [row.split()[0] for row in index]
        symbols = self.folder / "names.txt"
        symbols.write_text("".join(f"{at} {name}\n" for at, name in zip(addresses, AWKWARD)))
        options = f"symbols={symbols}"
        shown = [name.replace("\\", "\\\\").replace('"', '\\"') for name in AWKWARD]
        texts, nodes = self.drawn(self.cat(harness.SAMPLE, "calls/graph.dot", options=options))
        self.assertEqual(nodes, self.drawn(self.cat(harness.SAMPLE, "calls/graph.dot"))[1])
        for address, name in zip(addresses, shown):
            self.assertIn(name, texts)
            cfg = self.cat(harness.SAMPLE, f"functions/{address}/cfg.dot", options=options)
            self.assertIn(name, self.drawn(cfg)[0])
        stacks = self.text(harness.SAMPLE, "calls/stacks.folded", options=options)
        frames = {frame for line in stacks.splitlines()
                  for frame in line.rsplit(" ", 1)[0].split(";")}
        self.assertLessEqual({r"a\x3bb\x3bc", r"\x23f(int)\x2012"}, frames)

    def test_a_block_may_be_longer_than_a_string_of_graphviz(self):
        self.need_tools("dot")
        trace = harness.DATA / "crypto" / "openssl-aarch64.bin"
        graph = self.cat(trace, "functions/sha1_block_data_order/cfg.dot",
                         options=f"symbols={trace.with_suffix('.names')}")
        texts, nodes = self.drawn(graph)
        self.assertGreater(len(graph) / nodes, 8192)
        self.assertEqual(sum(text.startswith("0x") for text in texts), graph.count(b'+ "0x'))
