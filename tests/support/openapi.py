"""Reads an OpenAPI document, as far as the project's own uses the format."""

from collections.abc import Iterator
from typing import Any

Node = dict[str, Any]


class Document:
    def __init__(self, content: Node) -> None:
        self.content = content

    def resolve(self, node: Node) -> Node:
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

    def operations(self) -> Iterator[tuple[str, str, Node]]:
        """Each with its method and its path."""
        for path, item in self.content["paths"].items():
            for method, operation in item.items():
                if method != "parameters":
                    yield method, path, operation

    def parameters(self, method: str, path: str) -> dict[str, Node]:
        """Those of the path and of the operation, by place and name: "query limit"."""
        item = self.content["paths"][path]
        listed = item.get("parameters", []) + item[method].get("parameters", [])
        return {f"{one['in']} {one['name']}": one for one in map(self.resolve, listed)}
