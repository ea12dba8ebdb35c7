"""What a client written against one OpenAPI document would lose under a later one."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from tests.support.openapi import Document, Node

ANY_TYPE = {"array", "boolean", "integer", "null", "number", "object", "string"}
LOWER_BOUNDS = ("minimum", "minLength", "minItems")
UPPER_BOUNDS = ("maximum", "maxLength", "maxItems")


def flattened(document: Document, schema: Node) -> Node:
    """With an anyOf joined, and `type` as a set."""
    schema = document.resolve(schema)
    if "anyOf" in schema:
        parts = [flattened(document, part) for part in schema["anyOf"]]
        joined = {key: value for part in parts for key, value in part.items()}
        return joined | {"type": set().union(*(part["type"] for part in parts))}
    named = schema.get("type", ANY_TYPE)
    types = {named} if isinstance(named, str) else set(named)
    return schema | {"type": types | ({"integer"} if "number" in types else set())}


def narrowings(old: Node, new: Node) -> Iterator[str]:
    """Of what a client may send."""
    yield from (f"no longer takes {name}" for name in sorted(old["type"] - new["type"]))
    for name in new.get("required", []):
        if name not in old.get("required", []):
            yield f"now requires {name}"
    for bound in LOWER_BOUNDS:
        if new.get(bound, -math.inf) > old.get(bound, -math.inf):
            yield f"has a higher {bound}"
    for bound in UPPER_BOUNDS:
        if new.get(bound, math.inf) < old.get(bound, math.inf):
            yield f"has a lower {bound}"
    if "enum" in new and "enum" not in old:
        yield "now takes only listed values"
    if "pattern" in new and new["pattern"] != old.get("pattern"):
        yield "has a new pattern"
    if new.get("additionalProperties") is False and old.get("additionalProperties") is not False:
        yield "no longer takes other members"
    if "default" in old and new.get("default") != old["default"]:
        yield "has another default"


def widenings(old: Node, new: Node) -> Iterator[str]:
    """Of what a client must be ready to receive."""
    yield from (f"may now be {name}" for name in sorted(new["type"] - old["type"]))
    for name in old.get("required", []):
        if name not in new.get("required", []) and name in new.get("properties", {}):
            yield f"may now lack {name}"
    if "format" in old and new.get("format") != old["format"]:
        yield "has another format"


@dataclass
class Comparison:
    old: Document
    new: Document

    def schema(self, old: Node, new: Node, place: str, is_sent: bool) -> Iterator[str]:
        old, new = flattened(self.old, old), flattened(self.new, new)
        yield from (f"{place} {loss}" for loss in (narrowings if is_sent else widenings)(old, new))
        if "enum" in new or not is_sent:
            gone = (value for value in old.get("enum", []) if value not in new.get("enum", []))
            yield from (f"{place} has lost the value {value}" for value in gone)
        if "items" in old:
            yield from self.schema(old["items"], new.get("items", {}), f"{place}[]", is_sent)
        for name, member in old.get("properties", {}).items():
            if name in new.get("properties", {}):
                yield from self.schema(member, new["properties"][name], f"{place}.{name}", is_sent)
            else:
                yield f"{place}.{name} is gone"

    def part(self, old: Node | None, new: Node | None, place: str, is_sent: bool) -> Iterator[str]:
        """A parameter, a body, a response, or one of their headers or media types."""
        before, after = self.old.resolve(old or {}), self.new.resolve(new or {})
        if is_sent and after.get("required") and not before.get("required"):
            yield f"{place} is now required"
        if old is None:
            return
        if new is None:
            yield f"{place} is gone"
            return
        if "schema" in before:
            yield from self.schema(before["schema"], after.get("schema", {}), place, is_sent)
        for kind in ("content", "headers"):
            yield from self.parts(before.get(kind, {}), after.get(kind, {}), place, is_sent)

    def parts(self, old: Node, new: Node, place: str, is_sent: bool) -> Iterator[str]:
        for name in old | new:
            yield from self.part(old.get(name), new.get(name), f"{place} {name}", is_sent)

    def operation(self, method: str, path: str, old: Node) -> Iterator[str]:
        place = f"{method.upper()} {path}"
        new = self.new.content["paths"].get(path, {}).get(method)
        if new is None:
            yield f"{place} is gone"
            return
        for key in ("operationId", "x-scope"):
            if old.get(key) != new.get(key):
                yield f"{place} has another {key}"
        before, after = self.old.parameters(method, path), self.new.parameters(method, path)
        yield from self.parts(before, after, place, is_sent=True)
        yield from self.part(old.get("requestBody"), new.get("requestBody"), f"{place} body", True)
        yield from self.parts(old["responses"], new["responses"], place, is_sent=False)


def losses(old: Node, new: Node) -> list[str]:
    comparison = Comparison(Document(old), Document(new))
    return [loss for one in comparison.old.operations() for loss in comparison.operation(*one)]
