"""Fuzzes each target for so many seconds of processor time, however busy the machine is.

What a run learns, its log and any finding stay in build/fuzz/campaign/NAME/. Add a finding to
tests/fuzz/corpus/NAME/ with its fix.
"""

import argparse
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / "build/fuzz"


def cpu_seconds(process: subprocess.Popen[bytes]) -> float:
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def fuzz(name: str, seconds: float) -> bool:
    """Whether it found nothing."""
    home = BUILD / "campaign" / name
    (home / "corpus").mkdir(parents=True, exist_ok=True)
    program = f"{BUILD}/tests/fuzz/fuzz_{name}"
    command = [program, f"-artifact_prefix={home}/", f"{home}/corpus", f"{HERE}/corpus/{name}"]
    used = 0.0
    with (home / "log").open("wb") as log, subprocess.Popen(command, stderr=log) as process:
        while process.poll() is None and (used := cpu_seconds(process)) < seconds:
            time.sleep(0.5)
        is_clean = process.poll() is None
        process.send_signal(signal.SIGKILL)
    progress = re.findall(r"#(\d+)\s+\w+\s+cov: (\d+)", (home / "log").read_text(errors="replace"))
    runs, edges = progress[-1] if progress else (0, 0)
    verdict = "nothing found" if is_clean else f"FOUND: see {home}/log"
    print(f"{name:20} {used:5.0f} s {runs:>10}+ runs {edges:>5} edges  {verdict}", flush=True)
    return is_clean


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", help="default: all")
    parser.add_argument("--seconds", type=float, default=300)
    options = parser.parse_args()
    names = options.targets or sorted(path.stem[len("fuzz_") :] for path in HERE.glob("fuzz_*.c"))
    return sum(not fuzz(name, options.seconds) for name in names) > 0


if __name__ == "__main__":
    sys.exit(main())
