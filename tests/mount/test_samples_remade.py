"""tests/data/remake.py still makes the samples."""
import sys

import harness


class Remake(harness.Case):
    def test_it_gives_the_same_bytes(self):
        self.need_tools("aarch64-linux-gnu-gcc")
        self.environment["BUILD"] = str(self.folder)
        self.run_tool(sys.executable, harness.DATA / "remake.py", self.folder, "signer.elf",
                      "android-v9", "tiny-blocks", "threads")
        if (self.folder / "signer.elf").read_bytes() != (harness.DATA / "signer.elf").read_bytes():
            self.skipTest("the samples were compiled with another gcc or glibc than this system's")
        made = sorted(self.folder.glob("*.bin")) + sorted(self.folder.glob("*.truth.gz"))
        self.assertEqual(len(made), 6)
        for path in made:
            self.assertTrue(path.read_bytes() == (harness.DATA / path.name).read_bytes(), path.name)
