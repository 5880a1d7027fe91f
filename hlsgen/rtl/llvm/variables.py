"""Finds which C++ variable a value is, in LLVM's debug information, so that its register can have that name."""

import re
from functools import cached_property

_NODE = re.compile(r"^(!\d+) = (.*)$", re.MULTILINE)
_FIELD = re.compile(r'(\w+): ("[^"]*"|[^,)]*)')
_HOLDS = re.compile(
    r"@llvm\.dbg\.value\(metadata \w+ (%\d+), metadata (!\d+), metadata !DIExpression\((?:DW_OP_LLVM_fragment, (\d+), \d+)?\)"
)
_UNNAMED = ("self", "data", "value")
"""Members that only wrap another."""


class Variables:
    def __init__(self, module_text: str) -> None:
        self._text = module_text

    @cached_property
    def _nodes(self) -> dict[str, str]:
        return dict(_NODE.findall(self._text))

    def names(self, body: str, values: set[str]) -> dict[str, str]:
        """For those values of a function's body that are a variable or a member of one: the path to it."""
        found: dict[str, str] = {}
        for value, variable, bit in _HOLDS.findall(body):
            if value in values and value not in found:
                fields = self._fields(variable)
                path = [fields.get("name", ""), *self._members(fields["type"], int(bit or 0))]
                found[value] = "_".join([part for part in path if part and part not in _UNNAMED] or path[:1])
        return found

    def _fields(self, node: str) -> dict[str, str]:
        return {key: value.strip('"') for key, value in _FIELD.findall(self._nodes.get(node, ""))}

    def _bits(self, type: str) -> int:
        fields = self._fields(type)
        return int(fields["size"]) if "size" in fields else self._bits(fields["baseType"]) if "baseType" in fields else 0

    def _members(self, type: str, bit: int) -> list[str]:
        """The members and indices that lead to that bit of the type."""
        fields = self._fields(type)
        if fields.get("tag") == "DW_TAG_array_type":
            index, bit = divmod(bit, self._bits(fields["baseType"]) or 1)
            return [str(index), *self._members(fields["baseType"], bit)]
        for element in re.findall(r"!\d+", self._nodes.get(fields.get("elements", ""), "")):
            member = self._fields(element)
            is_stored = member.get("tag") in ("DW_TAG_member", "DW_TAG_inheritance")
            if is_stored and "Static" not in member.get("flags", ""):
                start = int(member.get("offset", 0))
                if start <= bit < start + self._bits(member["baseType"]):
                    return [member.get("name", ""), *self._members(member["baseType"], bit - start)]
        return self._members(fields["baseType"], bit) if "baseType" in fields else []
