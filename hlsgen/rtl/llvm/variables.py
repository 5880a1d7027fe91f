"""Finds which C++ variable a value is, in LLVM's debug information, so that its register can have that name."""

import re
from functools import cached_property

_NODE = re.compile(r"^(!\d+) = (.*)$", re.MULTILINE)
_FIELD = re.compile(r'(\w+): ("[^"]*"|[^,)]*)')
_HOLDS = re.compile(
    r"@llvm\.dbg\.value\(metadata \w+ (%\d+), metadata (!\d+), metadata !DIExpression\("
    r"(?:DW_OP_LLVM_convert, \d+, \w+, )*(?:DW_OP_stack_value(?:, )?)?(?:DW_OP_LLVM_fragment, (\d+), \d+)?\)"
)
_PHI = re.compile(r"(%\d+) = phi (.*)")
_UNNAMED = ("", "self", "data", "value")
"""Members that only wrap another."""


class Variables:
    def __init__(self, module_text: str) -> None:
        self._text = module_text

    @cached_property
    def _nodes(self) -> dict[str, str]:
        return dict(_NODE.findall(self._text))

    def of_phis(self, body: str) -> dict[str, str]:
        """The path to the variable or member that each phi of a function's body holds, where that is known.

        LLVM forgets it for a flag that it narrows to one bit, but not for the values that flow into that.
        """
        held = {value: (variable, int(bit or 0)) for value, variable, bit in reversed(_HOLDS.findall(body))}
        sources = {phi: re.findall(r"\[ (%\d+),", incoming) for phi, incoming in _PHI.findall(body)}
        found = {}
        for phi, direct in sources.items():
            candidates = [phi, *direct, *(x for each in direct for x in sources.get(each, ()))]
            if known := next((held[value] for value in candidates if value in held), None):
                fields = self._fields(known[0])
                path = [fields.get("name", "state"), *self._members(fields["type"], known[1])]
                name = "_".join([part for part in path if part not in _UNNAMED] or path[:1])
                found[phi] = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")
        return found

    def _fields(self, node: str) -> dict[str, str]:
        return {key: value.strip('"') for key, value in _FIELD.findall(self._nodes.get(node, ""))}

    def _bits(self, type: str) -> int:
        fields = self._fields(type)
        return (
            int(fields["size"]) if "size" in fields else self._bits(fields["baseType"]) if "baseType" in fields else 0
        )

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
