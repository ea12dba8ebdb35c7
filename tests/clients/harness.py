"""Runs the demo, and programs of the environments that run.sh installs."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tests.support.service import PROJECT, Server, ServerTest, eventually

EXAMPLES = PROJECT / "docs/examples"
HERE = Path(__file__).parent
SECONDS = 900
TOKEN = "a-token-for-the-examples"

# No tool reports usage, looks for updates, or listens beyond loopback.
QUIET = {
    "AIRFLOW__USAGE_DATA_COLLECTION__ENABLED": "False",
    "DAGSTER_DISABLE_TELEMETRY": "1",
    "DO_NOT_TRACK": "1",
    "SCARF_ANALYTICS": "false",
    "SPARK_LOCAL_IP": "127.0.0.1",
    "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONUNBUFFERED": "1",
}
INHERITED = ("JAVA_HOME", "LANG", "LD_LIBRARY_PATH")

LAST_COMMITS = {
    "clean.orders": "20261225054609759",
    "mart.hourly_revenue": "20261225054604141",
    "raw.orders": "20261225054610432",
    "shop.inventory": "8",
}


def has_all_commits(demo: Server) -> bool:
    last = {table["name"]: table["last_commit"] for table in demo.get("/v1/tables")["tables"]}
    return LAST_COMMITS.items() <= last.items()


def access(server: Server, token: str | None = None) -> dict[str, str]:
    """The variables by which the examples find the server."""
    return {"TIDEMARK_URL": server.url} | ({"TIDEMARK_TOKEN": token} if token else {})


class ClientTest(ServerTest):
    client: str  # the name of its environment

    def demo(self, pace: str, *flags: str) -> Server:
        self.demos = getattr(self, "demos", 0) + 1
        server = Server(["demo", "--pace", pace, *flags], self.scratch / f"demo-{self.demos}.log")
        self.addCleanup(server.stop)
        server.await_ready()
        return server

    def still_demo(self, *flags: str) -> Server:
        """The demo before any commit is replayed."""
        return self.demo("1d", *flags)

    def finished_demo(self, *flags: str) -> Server:
        server = self.demo("1ms", *flags)
        eventually(lambda: has_all_commits(server), "the demo's last commits")
        return server

    def token_flags(self, scopes: str) -> list[str]:
        (self.scratch / "tokens").write_text(f"{TOKEN} {scopes}\n")
        return ["--token-file", str(self.scratch / "tokens")]

    def start(
        self, command: Sequence[Any], env: Mapping[str, str] | None = None
    ) -> "subprocess.Popen[bytes]":
        """Runs in the scratch directory, which is also its home. `output` has what it prints."""
        programs = PROJECT / "build/clients" / self.client / "bin"
        settings = {name: os.environ[name] for name in INHERITED if name in os.environ} | {
            "PATH": f"{programs}:{os.environ['PATH']}",
            "HOME": str(self.scratch),
            "TMPDIR": str(self.scratch),
        }
        with (self.scratch / "out").open("w") as out, (self.scratch / "err").open("w") as err:
            process = subprocess.Popen(
                [str(word) for word in command],
                cwd=self.scratch,
                env=settings | QUIET | dict(env or {}),
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
            )
        self.addCleanup(process.wait)
        self.addCleanup(process.terminate)
        return process

    def output(self) -> str:
        return "".join((self.scratch / name).read_text(errors="replace") for name in ("out", "err"))

    def finish(self, process: "subprocess.Popen[bytes]") -> str:
        """The standard output of a program that must succeed."""
        self.assertEqual(process.wait(SECONDS), 0, self.output()[-20000:])
        return (self.scratch / "out").read_text()

    def succeed(self, command: Sequence[Any], env: Mapping[str, str] | None = None) -> str:
        return self.finish(self.start(command, env))

    def failure(self, command: Sequence[Any], env: Mapping[str, str] | None = None) -> str:
        """All output of a program that must fail."""
        self.assertNotEqual(self.start(command, env).wait(SECONDS), 0, self.output()[-20000:])
        return self.output()
