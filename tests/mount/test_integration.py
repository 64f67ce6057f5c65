"""What comes with the program: the Vim files, the completions, the manual page and the demo."""
import re
import shlex

import harness
from harness import ROOT, SAMPLE


class Vim(harness.Case):
    def vim(self, path, *commands, expression):
        self.need_tools("vim")
        self.run_tool("vim", "-u", "NONE", "-i", "NONE", "-N", "-es",
                      "--cmd", f"set rtp^={ROOT}/scripts/vim", "--cmd", "filetype plugin on",
                      "--cmd", "syntax on", *(f"+{command}" for command in commands),
                      f"+call writefile([{expression}], 'answer')", "+qa", path)
        return (self.folder / "answer").read_text().strip()

    def test_gf_opens_a_call_or_a_snapshot_wherever_the_mount_is(self):
        root = self.start_daemon(SAMPLE, path=self.mountpoint("odd, name")).path
        last = [line.split() for line in (root / "calls/tree.txt").read_text().splitlines()
                if line.endswith(".txt")][-1]
        for keys, opened in ("$gf", last[-1]), ("0gf", f"registers/{last[0]}.txt"):
            self.assertEqual(self.vim(root / "calls/tree.txt", f"/ {last[-1].replace('/', '.')}$",
                                      f"normal {keys}", expression="expand('%:p')"),
                             str(root / opened))

    def test_gf_on_a_function_name_opens_its_disassembly(self):
        rows = self.cat(SAMPLE, "functions/index.txt").decode().splitlines()
        names = "plain", "name::with.marks", "50%/100"
        (self.folder / "names").write_text("".join(
            f"{row.split()[0]} {name}\n" for row, name in zip(rows[1:], names)))
        root = self.mount(SAMPLE, "-o", f"symbols={self.folder}/names")
        for row, name in zip(rows[1:], names):
            expected = (root / "functions" / row.split()[0] / "disassembly.txt").read_text()
            for path in "calls/tree.txt", "disassembly.txt":
                shown = self.vim(root / path, f"call search('\\V{name}', 'ce')", "normal hgf",
                                 expression="line('$') . ' ' . getline(1)")
                self.assertEqual(shown, f"{len(expected.splitlines())} {name}:")

    def test_highlights_a_line_of_the_trace(self):
        groups = self.vim(self.mount(SAMPLE) / "trace.txt", "/ ldr x.* R8@.* => x", expression=(
            "join(uniq(filter(map(range(1, col('$')), "
            "{_, c -> synIDattr(synID(line('.'), c, 1), 'name')[6:]}), 'len(v:val)')))"))
        self.assertRegex(groups, "^Index Address Mnemonic .*Read Number Arrow Register Number$")

    def test_leaves_other_files_alone(self):
        (self.folder / "trace.txt").write_text("0 0x0 nop\n")
        self.assertEqual(self.vim("trace.txt", expression="&filetype"), "text")


class Completion(harness.Case):
    def check_shell(self, command, setup):
        """Types at a real shell, in which qbdtfs is a function that shows its arguments."""
        (self.folder / "library.so").touch()
        self.start_daemon(SAMPLE, path=self.mountpoint("my mount"))
        terminal = self.on_terminal(*command)
        terminal.type(f"{setup}; qbdtfs() {{ printf '<%s>' \"$@\"; }}; qbdtfs ready\n".encode())
        terminal.expect(b"<ready>")
        for typed, words in (("--ch", "<--check>"), ("libr", "<library.so>"),
                             ("-o nocache,allo", "<nocache,allow_other,?>"),
                             ("-o addresses=r", "<addresses=runtime,?>"),
                             ("-o cache=1G,vec\th", "<cache=1G,vectors=halves,?>"),
                             ("-o image=lib", "<image=library.so,?>"),
                             (f"-u {self.folder}/", f"<{self.folder}/my mount/?>")):
            terminal.type(f"qbdtfs {typed}\t\n".encode())
            terminal.expect(words.encode())

    def test_bash(self):
        self.check_shell(("bash", "--norc", "+o", "history"),
                         f". {shlex.quote(str(ROOT))}/scripts/completion/qbdtfs.bash")

    def test_zsh(self):
        self.need_tools("zsh")
        (self.folder / "_qbdtfs").symlink_to(ROOT / "scripts/completion/qbdtfs.zsh")
        self.check_shell(("zsh", "-f"), "fpath+=$PWD; autoload compinit; compinit -u -D")


class Manual(harness.Case):
    def test_every_option_of_the_help_is_in_the_manuals_and_the_completions(self):
        options = re.findall(r"^  +(?:-\w, )?(--?\w+|[a-z_]+)",
                             self.qbdtfs("--help").stdout.decode().split("\n\n", 1)[1], re.M)
        self.assertGreater(len(options), 15)
        for name in ("docs/qbdtfs.1", "docs/command.md", "scripts/completion/qbdtfs.bash",
                     "scripts/completion/qbdtfs.zsh"):
            text = (ROOT / name).read_text().replace("\\-", "-")
            self.assertEqual([option for option in options if option not in text], [], name)


class Demo(harness.Case):
    ANSWERS = (rb'(?s)read\(0, "attack at dawn.* SHA-256 .*'
               rb"arch: aarch64.*=0x428a2f98.*strcmp\(.*ptrace\(.*\nframe ")

    def test_shows_its_answers_and_leaves_a_mount(self):
        root = self.mountpoint()
        self.assertRegex(self.run_tool(ROOT / "scripts/demo", root).stdout, self.ANSWERS)
        self.assertTrue(harness.is_mounted(root))

    def test_shows_the_same_if_it_cannot_mount(self):
        self.assertRegex(self.run_tool(ROOT / "scripts/demo", "/dev/null").stdout, self.ANSWERS)
