"""Fetches the engines' jars with Maven, and compiles the programs in java/ against them."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from tests.support.service import PROJECT

JARS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tidemark/jars"
CLASSES = PROJECT / "build/bench-classes"
HUDI = "org.apache.hudi:hudi-spark3.5-bundle_2.12:1.2.0"
PAIMON = (
    "org.apache.paimon:paimon-bundle:2.1.1",
    "org.apache.hadoop:hadoop-client-api:3.3.4",
    "org.apache.hadoop:hadoop-client-runtime:3.3.4",
    "commons-logging:commons-logging:1.2",
    "org.lz4:lz4-java:1.8.0",
    "org.slf4j:slf4j-api:1.7.36",
    "org.slf4j:slf4j-nop:1.7.36",
)


def jar(artifact: str) -> str:
    _, name, version = artifact.split(":")
    file = JARS / f"{name}-{version}.jar"
    if not file.exists():
        flags = [f"-Dartifact={artifact}", f"-DoutputDirectory={JARS}"]
        subprocess.run(["mvn", "-q", "-B", "dependency:copy", *flags], check=True)
    return str(file)


def _command(program: str, libraries: Sequence[str], *flags: str) -> list[str]:
    path = ":".join([*libraries, str(CLASSES)])
    source = Path(__file__).parent / "java" / f"{program}.java"
    subprocess.run(["javac", "-proc:none", "-cp", path, "-d", CLASSES, source], check=True)
    return ["java", *flags, "-cp", path, program]


def hudi_command(program: str, *flags: str) -> list[str]:
    import pyspark

    return _command(program, [jar(HUDI), f"{Path(pyspark.__file__).parent}/jars/*"], *flags)


def paimon_command() -> list[str]:
    flags = ["-Xmx4g", "--add-opens=java.base/java.nio=ALL-UNNAMED"]
    return _command("PaimonTrips", [jar(artifact) for artifact in PAIMON], *flags)
