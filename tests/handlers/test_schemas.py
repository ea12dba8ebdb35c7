"""Real answers against the schemas of /openapi.json. An undocumented member is a fault here."""

import shutil
from typing import Any

from tests.support.service import ServerTest

TYPES: dict[str, tuple[type, ...]] = {
    "object": (dict,),
    "array": (list,),
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "null": (type(None),),
}


class Document:
    def __init__(self, content: dict[str, Any]) -> None:
        self.content = content

    def resolve(self, node: dict[str, Any]) -> dict[str, Any]:
        """Follows a reference, and joins the objects of an allOf."""
        if "$ref" in node:
            _, _, kind, name = node["$ref"].split("/")
            return self.resolve(self.content["components"][kind][name])
        if "allOf" not in node:
            return node
        parts = [self.resolve(part) for part in node["allOf"]]
        return {
            "type": "object",
            "required": [name for part in parts for name in part.get("required", [])],
            "properties": {k: v for part in parts for k, v in part["properties"].items()},
        }

    def faults(self, schema: dict[str, Any], value: Any, place: str) -> list[str]:
        schema = self.resolve(schema)
        if "anyOf" in schema:
            return min((self.faults(one, value, place) for one in schema["anyOf"]), key=len)
        names = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
        if not any(type(value) in TYPES[n] for n in names) or value not in schema.get(
            "enum", [value]
        ):
            return [f"{place} is {value!r}"]
        if isinstance(value, list):
            return [fault for item in value for fault in self.faults(schema["items"], item, place)]
        if "properties" not in schema:
            return []
        found = [
            f"{place} lacks {name}" for name in schema.get("required", []) if name not in value
        ]
        for name, member in value.items():
            if name in schema["properties"]:
                found += self.faults(schema["properties"][name], member, f"{place}.{name}")
            else:
                found.append(f"{place}.{name} is not documented")
        return found


KEY = "key.sku=101&key.warehouse=leeds"
KEYS = {"keys": [{"sku": 101, "warehouse": "leeds"}, {"sku": 1, "warehouse": "leeds"}]}
TABLE = "/v1/tables/{table}"
CONSUMER = TABLE + "/consumers/{id}"
OFFSET = {"snapshotId": 8, "index": 0, "scanSnapshot": True}
HASH = {"format": "paimon", "buckets": 2, "fields": [{"name": "i", "type": "INT"}], "keys": [[1]]}
EVENT = {"job": {"name": "j"}, "inputs": [{"namespace": "file", "name": "/elsewhere"}]}

# Method, path, query, body and status.
REQUESTS: list[tuple[str, str, str, Any, int]] = [
    ("get", "/healthz", "", None, 200),
    ("get", "/readyz", "", None, 200),
    ("get", "/openapi.json", "", None, 200),
    ("get", "/v1/tables", "", None, 200),
    ("get", "/v1/tables", "limit=0", None, 400),
    ("get", TABLE, "", None, 200),
    ("get", TABLE + "/commits", "limit=2", None, 200),
    ("get", TABLE + "/files", "", None, 200),
    ("get", TABLE + "/partitions", "periods=true", None, 200),
    ("get", "/v1/ready", "table=shop.inventory&until=2020-01-01", None, 200),
    ("get", "/v1/ready", "table=shop.inventory&until=2999-01-01", None, 404),
    ("get", "/v1/changes", "", None, 200),
    ("get", "/v1/lineage", "", None, 200),
    ("post", "/api/v1/lineage", "", EVENT, 200),
    ("get", TABLE + "/records", "", None, 200),
    ("post", TABLE + "/lookup", "", KEYS, 200),
    ("get", TABLE + "/versions", KEY, None, 200),
    ("get", TABLE + "/splits", "", None, 200),
    ("post", "/v1/buckets", "", HASH, 200),
    ("get", TABLE + "/bucket", KEY, None, 200),
    ("post", TABLE + "/buckets", "", KEYS, 200),
    ("put", CONSUMER, "", {}, 200),
    ("post", CONSUMER + "/poll", "", {}, 200),
    ("post", CONSUMER + "/commit", "", {"offset": OFFSET}, 200),
    ("get", TABLE + "/consumers", "", None, 200),
]


class Schemas(ServerTest):
    def test_every_json_answer_fits_its_schema(self) -> None:
        config: Any = {"tables": {"*": {"event_time": {"field": "counted_at"}}}}
        config["tables"]["copy"] = {"upstreams": ["shop.inventory", "gone"]}
        lake = self.lake("paimon_demo")
        shutil.copytree(lake / "shop.db/inventory", lake / "copy")
        server = self.serve(lake, "--write-consumers", config=config)
        document = Document(server.get("/openapi.json"))
        for method, path, query, body, status in REQUESTS:
            with self.subTest(f"{method} {path}?{query}"):
                target = path.format(table="shop.inventory", id="c") + "?" + query
                answer = server.call(method.upper(), target, body=body)
                self.assertEqual(answer.status, status, answer.body)
                responses = document.content["paths"][path][method]["responses"]
                response = document.resolve(responses.get(str(status), responses["default"]))
                schema = response["content"][answer.headers["Content-Type"]]["schema"]
                self.assertEqual(document.faults(schema, answer.json(), "answer"), [])
