"""Airflow's own HttpSensor, run by `airflow dags test`."""

import re
import signal

from tests.clients.harness import EXAMPLES, SECONDS, TOKEN, ClientTest
from tests.support.service import Server, eventually

RUN = ["airflow", "dags", "test", "hourly_report", "2026-12-01T16:00:00+00:00"]
REPORT = "Reporting on dt=2026-12-01/hr=15"


def ready_statuses(server: Server) -> list[str]:
    return re.findall(r"GET /v1/ready\S* (\d+)", server.log())


class Airflow(ClientTest):
    client = "airflow"

    def setUp(self) -> None:
        super().setUp()
        self.settings = {
            "AIRFLOW__CORE__DAGS_FOLDER": str(self.scratch / "dags"),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
            "AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT": str(SECONDS),
        }
        (self.scratch / "dags").mkdir()
        (self.scratch / "dags/report.py").write_bytes((EXAMPLES / "airflow_dag.py").read_bytes())
        self.succeed(["airflow", "db", "migrate"], self.settings)

    def connected_to(self, server: Server) -> dict[str, str]:
        connection = f"http://airflow:{TOKEN}@127.0.0.1:{server.port}"
        return self.settings | {"AIRFLOW_CONN_TIDEMARK": connection}

    def test_the_sensor_waits_and_then_lets_the_report_run(self) -> None:
        demo = self.demo("300ms", *self.token_flags("metadata"))
        demo.process.send_signal(signal.SIGSTOP)  # or the day is over before Airflow has started
        try:
            run = self.start(RUN, self.connected_to(demo))
            eventually(lambda: "Poking" in self.output() or run.poll() is not None, "a poke", 600)
        finally:
            demo.process.send_signal(signal.SIGCONT)
        self.finish(run)
        eventually(lambda: "200" in ready_statuses(demo), "the last poke in the log")
        self.assertRegex(" ".join(ready_statuses(demo)), "^(404 )+200$")
        self.assertIn(REPORT, self.output())

    def test_a_misspelt_table_fails_at_the_first_poke(self) -> None:
        demo = self.still_demo()
        output = self.failure([*RUN, "--conf", '{"table": "clean.order"}'], self.connected_to(demo))
        self.assertEqual(eventually(lambda: ready_statuses(demo)), ["400"])
        self.assertIn("clean.orders", output)  # the server's suggestion reaches the task's log
        self.assertNotIn(REPORT, output)
