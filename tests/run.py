"""Runs the tests that scripts/test has built, a program on each core, and adds up the results.

    run.py BUILD [WORD...]     only the programs whose path holds one of the words
"""
import collections
import concurrent.futures
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

TIME_LIMIT = 1200  # seconds for one program

Result = collections.namedtuple("Result", "passed failed skips")


def count_cmocka(output):
    def tests(mark):
        return set(re.findall(rf"^\[ *{mark} *\] (\S+)$", output, re.M))
    return Result(len(re.findall(r"^\[ +OK \] ", output, re.M)), len(tests("(?:FAILED|ERROR)")),
                  [f"cmocka skipped {name}" for name in tests("SKIPPED")])


def count_unittest(output):
    ran = re.search(r"^Ran (\d+) test", output, re.M)
    failed = len(set(re.findall(r"^(?:FAIL|ERROR): (\S+ \S+)", output, re.M)))
    skips = re.findall(r" \.\.\. skipped ['\"](.*)['\"]$", output, re.M)
    return Result(max(int(ran[1]) - failed - len(skips), 0) if ran else 0, failed, skips)


def count_replay(_output):
    return Result(1, 0, [])


def programs(build):
    """The name of each, its command and how to read its output. The slow ones come first."""
    for path in sorted(Path("tests/mount").glob("test_*.py")):
        yield path, [sys.executable, "-B", "-m", "unittest", "discover", "-v", "-s", path.parent,
                     "-p", path.name], count_unittest
    for path in sorted(Path("tests/unit").rglob("*.c")):
        yield path, [build / path.with_suffix("")], count_cmocka
    for path in sorted(Path("tests/fuzz").glob("fuzz_*.c")):
        corpus = Path("tests/fuzz/corpus") / path.stem.removeprefix("fuzz_")
        yield path, [build / "tests/replay" / path.stem, *sorted(corpus.glob("*"))], count_replay


def run(build, name, command, count):
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryFile() as log:
        environment = dict(os.environ, QBDTFS=str(build / "qbdtfs"), XDG_CACHE_HOME=cache)
        status = subprocess.run(["timeout", "--foreground", "-v", "-k", "10", str(TIME_LIMIT),
                                 *command], stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                                env=environment).returncode
        log.seek(0)
        output = log.read().decode(errors="replace")
    result = count(output)
    # A crash, a leak found at exit and a program that ran nothing are failures too.
    if not result.failed and (status or not (result.passed or result.skips)):
        result = result._replace(failed=1)
    if result.failed:
        print(f"{output}\nFAIL  {name}: exit status {status}", flush=True)
    else:
        skipped = f", {len(result.skips)} SKIPPED" if result.skips else ""
        print(f"ok    {name} ({result.passed}{skipped})", flush=True)
    return result


def main():
    build, words = Path(sys.argv[1]).resolve(), sys.argv[2:]
    chosen = [program for program in programs(build)
              if not words or any(word in str(program[0]) for word in words)]
    with concurrent.futures.ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda program: run(build, *program), chosen))
    skips = collections.Counter(reason for result in results for reason in result.skips)
    for reason, times in skips.items():
        print(f"*** {times} SKIPPED: {reason} ***")
    passed, failed = sum(r.passed for r in results), sum(r.failed for r in results)
    print(f"{passed} passed, {failed} failed")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
