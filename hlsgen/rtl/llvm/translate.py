"""Translates a kernel's function into the graph of one iteration."""

from collections import Counter

from ..dataflow.effects import Effects
from ..dataflow.iteration import Iteration
from ..dataflow.ranges import Range, Value, facts_of, full_range
from ..dataflow.states import State, cone, reachable_ranges
from ..dataflow.values import Values, assuming
from ..unsupported import Unsupported
from . import tables
from .control import Conditions, Region, split_at_loop
from .instructions import PURE_CALLS, as_type, compute
from .parser import Function, Instruction, Module, Operand, bits_of, parse_instruction
from .tables import Pointer

_MOST_ROUNDS = 5
_IGNORED_CALLS = ("hw_clock", "llvm.lifetime", "llvm.assume", "llvm.experimental.noalias", "llvm.invariant")
_LOCAL_MEMORY = "it indexes a local array at run time; use NNET_SELECT, or make the array an NNET_RAM"


def translate(module: Module, function: Function, streams: dict[str, str], interval: int = 1) -> Iteration:
    """`streams` names the function's parameters, and an iteration starts at most once in `interval` clocks.

    Narrower states simplify the graph, which can narrow them again. So the translation is repeated.
    """
    before, loop = split_at_loop(function)
    ranges: dict[str, Range] = {}
    for _ in range(_MOST_ROUNDS):
        iteration = _Translation(module, function, streams, ranges, Values(interval)).iteration(before, loop)
        found = {node.detail: range for node, range in reachable_ranges(iteration.states).items()}
        if found.items() <= ranges.items():
            break
        ranges = ranges | found
    return iteration


def _partial_sums(function: Function) -> set[str]:
    """The additions whose only use is in another. A chain of them is built as one tree."""
    code = [instruction for block in function.blocks.values() for instruction in block]
    uses = Counter(x.text for instruction in code for x in instruction.operands)
    additions = [instruction for instruction in code if instruction.opcode == "add"]
    added = {x.text for addition in additions for x in addition.operands}
    return {addition.result for addition in additions if addition.result in added and uses[addition.result] == 1}


class _Restart:
    """Between two calls a kernel rests, so that the accesses to a RAM word keep their distance.

    There is a flag for each clock of rest. A return sets them all, and they clear one a clock, from the last.
    """

    def __init__(self, values: Values, flags: list[Value]) -> None:
        self._values, self._flags = values, flags
        self.is_awake = values.negated(flags[0]) if flags else values.true

    def carried(self, state: Value, first: Value, following: Value, returns: Value) -> State:
        """A state that takes its `following` value in each iteration, and its `first` again for the next call."""
        values = self._values
        if self._flags or first is values.undefined:  # nothing reads what the last iteration leaves
            following = values.given(values.negated(returns), following)
        starts_over = self._flags[0] if self._flags else returns
        return State(state, first.range[0], values.select(starts_over, first, following))

    def kept(self, state: Value, following: Value, returns: Value) -> State:
        """A state that is zero after a reset, and lasts from call to call."""
        values = self._values
        return State(state, 0, values.select(values.both(self.is_awake, values.negated(returns)), following, state))

    def own_states(self, returns: Value) -> list[State]:
        shifted = zip(self._flags, [*self._flags[1:], self._values.false], strict=False)
        return [State(flag, 0, self._values.select(self._flags[0], later, returns)) for flag, later in shifted]


class _Translation:
    def __init__(
        self, module: Module, function: Function, streams: dict[str, str], ranges: dict[str, Range], values: Values
    ) -> None:
        self._module, self._blocks, self._ranges = module, function.blocks, ranges
        self._values, self._variables = values, function.variables
        self._effects, self._tables = Effects(self._values, streams), tables.Tables(self._values)
        self._numbers: dict[str, Value] = {}
        self._pointers: dict[str, Pointer] = {}
        self._partial_sums, self._terms = _partial_sums(function), dict[str, list[Value]]()
        self._runs = self._values.true

    def iteration(self, before: Region | None, loop: Region) -> Iteration:
        """Each phi at the loop's head is a state. After a return the kernel starts over, from their first values."""
        values, header = self._values, loop.blocks[0]
        phis = [instruction for instruction in self._blocks[header] if instruction.opcode == "phi"]
        first_values = self._initial_values(before, header, phis) if before else []
        for phi in phis:
            bits = bits_of(phi.type)
            self._numbers[phi.result] = self._state(phi.result, full_range(bits, bits > 1))

        returning = [block for block in loop.blocks if self._blocks[block][-1].opcode == "ret"]
        clocks_of_rest = self._clocks_of_rest() if before and returning else 0
        restart = _Restart(values, [self._state(f"resting{clock}", (0, 1)) for clock in range(clocks_of_rest)])
        conditions = self._visit(loop, restart.is_awake)
        returns = values.any(conditions.reaches(block, header) for block in returning)
        repeating = [block for block in loop.blocks if (block, header) in conditions.branches]

        states = []
        for phi, first in zip(phis, first_values, strict=True):
            following = self._merge(phi, conditions, header, header, repeating)
            if any(x.op == "kept" for x in cone([first])):
                states.append(restart.kept(self._numbers[phi.result], following, returns))
            else:
                states.append(restart.carried(self._numbers[phi.result], first, following, returns))
        states += restart.own_states(returns)
        varying = [state for state in states if state.node.constant is None]
        return Iteration(values, varying, self._effects, self._variables)

    def _state(self, name: str, widest: Range) -> Value:
        low, high = self._ranges.get(name, widest)
        return self._values.constant(low) if low == high else self._values.leaf("state", name, (low, high))

    def _clocks_of_rest(self) -> int:
        """What the RAM with the longest dependence distance needs, of those that the kernel stores into."""
        calls = [instruction for code in self._blocks.values() for instruction in code if instruction.opcode == "call"]
        stored = {call.operands[0].text for call in calls if call.detail == "hw_store"}
        distances = {pointer: ram.distance for pointer, ram in self._effects.rams.items()}
        distances |= {
            x.operands[0].text: self._number(x.operands[1]).range[0] for x in calls if x.detail == "hw_distance"
        }
        return max((distance - 1 for pointer, distance in distances.items() if pointer in stored), default=0)

    def _initial_values(self, before: Region, header: str, phis: list[Instruction]) -> list[Value]:
        conditions = self._visit(before, self._values.true)
        effects = self._effects
        if any(stream.widths for stream in effects.streams.values()) or any(ram.banks for ram in effects.rams.values()):
            raise Unsupported("it uses a stream or a RAM before its loop; move that into the loop")
        entries = [block for block in before.blocks if (block, header) in conditions.branches]
        return [self._merge(phi, conditions, header, before.blocks[0], entries) for phi in phis]

    def _visit(self, region: Region, start: Value) -> Conditions:
        conditions = Conditions(region, self._values, start)
        for block in region.blocks:
            self._runs = conditions.enter(block)
            *code, last = self._blocks[block]
            for instruction in code:
                if instruction.opcode != "phi":
                    self._execute(instruction)
                elif block != region.blocks[0]:
                    since, sources = region.dominator[block], region.sources[block]
                    self._numbers[instruction.result] = self._merge(instruction, conditions, block, since, sources)
            conditions.branches |= {(block, target): condition for target, condition in self._branches(last).items()}
        return conditions

    def _merge(self, phi: Instruction, conditions: Conditions, block: str, since: str, sources: list[str]) -> Value:
        if phi.type == "ptr":
            raise Unsupported("it chooses between two arrays at run time; choose between their elements")
        incoming = dict(zip(phi.labels, phi.operands, strict=True))
        options = []
        for source in sources:
            value = assuming(facts_of(conditions.runs[source]), self._number(incoming[source]))
            options.append((conditions.edge(source, block, since), value))
        return self._values.choose(options)

    def _branches(self, last: Instruction) -> dict[str, Value]:
        values = self._values
        if not last.operands or not last.labels:
            return dict.fromkeys(last.labels, values.true)
        tested, *cases = map(self._number, last.operands)
        tested = values.false if tested is values.undefined else tested
        if last.opcode == "br":
            taken = [tested, values.negated(tested)]
        else:
            taken = [values.equal(tested, case) for case in cases]
            taken.insert(0, values.negated(values.any(taken)))
        pairs = list(zip(last.labels, taken, strict=True))
        return {target: values.any(x for label, x in pairs if label == target) for target in last.labels}

    def _number(self, operand: Operand) -> Value:
        text, values = operand.text, self._values
        if text in self._numbers:
            return self._numbers[text]
        if text in ("undef", "poison"):
            return values.undefined
        if text in ("true", "false"):
            return values.constant(int(text == "true"))
        if not text.lstrip("-").isdigit():
            raise Unsupported(f"it computes with a value of the type {operand.type}; only integers become hardware")
        return values.constant(int(text))

    def _operand(self, operand: Operand) -> Value:
        """As the current block sees it."""
        return assuming(facts_of(self._runs), self._number(operand))

    def _pointer(self, operand: Operand) -> Pointer:
        if operand.text.startswith("getelementptr"):
            return self._element(parse_instruction(operand.text))
        return self._pointers.get(operand.text) or Pointer(operand.text)

    def _table(self, pointer: Pointer) -> bytes:
        if not pointer.base.startswith("@"):
            raise Unsupported(_LOCAL_MEMORY)
        return self._module.constant(pointer.base)

    def _element(self, instruction: Instruction) -> Pointer:
        pointer, indices = self._pointer(instruction.operands[0]), list(map(self._operand, instruction.operands[1:]))
        size = len(self._table(pointer))
        return tables.element(pointer, self._module.layout(instruction.type), indices, size)

    def _execute(self, instruction: Instruction) -> None:
        opcode, callee = instruction.opcode, instruction.detail
        result, operands = instruction.result, instruction.operands
        if opcode == "alloca" or callee.startswith(_IGNORED_CALLS):
            return
        if opcode == "getelementptr":
            self._pointers[result] = self._element(instruction)
        elif opcode == "load":
            pointer = self._pointer(operands[0])
            self._numbers[result] = self._tables.read(self._table(pointer), pointer, bits_of(instruction.type))
        elif opcode == "store" or callee.startswith("llvm.mem"):
            self._table(self._pointer(operands[1 if opcode == "store" else 0]))
            raise Unsupported(_LOCAL_MEMORY)
        elif callee == "hw_kept":
            self._numbers[result] = self._values.leaf("kept", None, (0, 1))
        elif callee in ("hw_stream", "hw_ram"):
            numbers = [self._number(x).range[0] for x in operands[2:]]
            self._effects.declare(callee, operands[0].text, self._module.string(operands[1].text), numbers)
        elif callee.startswith("hw_") and callee not in PURE_CALLS:
            answer = self._effects.call(callee, operands[0].text, list(map(self._operand, operands[1:])), self._runs)
            self._numbers[result] = as_type(self._values, answer, 64)
        elif opcode == "call" and not callee.startswith(("hw_", "llvm.")):
            raise Unsupported(f"it calls {callee}, which cannot be inlined; define it with NNET_INLINE")
        elif opcode == "add":
            terms = [term for x in operands for term in self._terms.pop(x.text, None) or [self._operand(x)]]
            if result in self._partial_sums:
                self._terms[result] = terms
            else:
                self._numbers[result] = compute(self._values, instruction, terms)
        else:
            self._numbers[result] = compute(self._values, instruction, list(map(self._operand, operands)))
