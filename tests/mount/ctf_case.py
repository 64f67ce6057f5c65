"""What the tests of CTF traces share."""
import itertools

import harness
import made_ctf


class CtfCase(harness.Case):
    numbers = itertools.count()

    def write(self, metadata, **streams):
        return made_ctf.write(self.folder / f"trace{next(self.numbers)}", metadata, **streams)

    def events(self, trace):
        return self.cat(trace, "events.txt", options="nocache")

    def check(self, trace, status):
        done = self.qbdtfs("-o", "nocache", "--check", trace, status=status)
        return (done.stdout + done.stderr).decode()

    def assert_as_babeltrace(self, trace):
        self.need_tools("babeltrace2")
        printed = self.run_tool("babeltrace2", "--color=never", "--clock-seconds", "--no-delta",
                                trace).stdout
        self.assertTrue(printed)
        for ours, theirs in itertools.zip_longest(self.events(trace).split(b"\n"),
                                                  printed.split(b"\n")):
            self.assertEqual(ours, theirs)
