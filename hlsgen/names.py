"""Makes the user's names safe as identifiers and as text in generated files."""

import errno
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from .errors import Error

_LONGEST = 40
_LONGEST_PATH = 256
_LONGEST_SHORT_NAME = 26
"""It leaves room for a kernel's name after it."""
_RESERVED_WORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class compl
    concept const const_cast consteval constexpr constinit continue co_await co_return co_yield decltype default delete
    do double dynamic_cast else enum explicit export extern false float for friend goto if inline int long mutable
    namespace new noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast
    requires restrict return short signed sizeof static static_assert static_cast struct switch template this
    thread_local throw true try typedef typeid typename typeof union unsigned using virtual void volatile wchar_t
    while xor xor_eq
    assert complex errno half i386 linux main math_errhandling offsetof stderr stdin stdout unix
    alloca sa_handler sa_sigaction sched_priority si_addr si_pid si_status si_uid si_value st_atime st_ctime st_mtime
    run_call ac cl hls nnet std sycl pipe kernel global local constant
    beats block complete cyclic depth dim factor off port type variable
    always assign begin buf end inout input module output reg wire in out signal entity
"""
# Vitis HLS adds _r to a port that is called `start`, or by a keyword of Verilog or VHDL.
_RENAMED_PORTS = """
    start
    automatic bufif0 bufif1 casex casez cell cmos config deassign defparam design disable edge endcase endconfig
    endfunction endgenerate endmodule endprimitive endspecify endtable endtask event force forever fork function
    generate genvar highz0 highz1 ifnone incdir include initial instance integer join large liblist library localparam
    macromodule medium nand negedge nmos nor noshowcancelled notif0 notif1 parameter pmos posedge primitive pull0 pull1
    pulldown pullup pulsestyle_ondetect pulsestyle_onevent rcmos real realtime release repeat rnmos rpmos rtran rtranif0
    rtranif1 scalared showcancelled small specify specparam strong0 strong1 supply0 supply1 table task time tran tranif0
    tranif1 tri tri0 tri1 triand trior trireg use uwire vectored wait wand weak0 weak1 wor xnor
    abs access after alias all architecture array attribute body buffer bus component configuration disconnect downto
    elsif exit file generic group guarded impure inertial is label linkage literal loop map mod next null of on open
    others package postponed procedure process pure range record reject rem report rol ror select severity shared sla
    sll sra srl subtype then to transport unaffected units until when with
""".split()  # noqa: SIM905
_SUFFIX_WORDS = "_bad_frames _beat _block _config _epilogue _id _kernel _pipe _table _task _type"
_SUFFIXES = tuple(_SUFFIX_WORDS.split())
"""What templates add to an identifier. None may end in one, lest two clash."""
_RESERVED = frozenset(_RESERVED_WORDS.split())
# What the C library and the generated files declare beside the top function. Letter case counts in these.
_DECLARED = re.compile(
    r"""EOF | NULL | FILE | BUFSIZ | NAN | INFINITY | HUGE_VAL[FL]? | L_(tmpnam|ctermid|cuserid) | P_tmpdir | NFDBITS
    | SEEK_(SET|CUR|END|DATA|HOLE) | EXIT_(SUCCESS|FAILURE) | FD_(SET|SETSIZE|ISSET|CLR|ZERO) | (NNET|SYCL)_[A-Z0-9_]+
    | FP_(NAN|INFINITE|ZERO|(SUB)?NORMAL|(ILOGB|LLOGB|FAST_FMA|INT_)\w*) | RENAME_(NOREPLACE|EXCHANGE|WHITEOUT)
    | (FLT|L?DBL)_((NORM_|TRUE_)?(MAX|MIN)|EPSILON|\w*DIG|\w+_EXP|RADIX|ROUNDS|EVAL_METHOD|HAS_SUBNORM)
    | M_(E|PI|PI_[24]|[12]_PI|LN(2|10)|LOG(2|10)E|SQRT(2|1_2)|2_SQRTPI) | U?INT\w+_C
    | (U?INT\w*|[SU]?CHAR|U?SHRT|U?L?LONG|S?SIZE|PTRDIFF|RAND|TMP|FOPEN|FILENAME|PATH|MB_CUR)_(MAX|MIN|WIDTH|BIT)
    | W(NOHANG|UNTRACED|STOPPED|EXITED|CONTINUED|NOWAIT|EXITSTATUS|TERMSIG|STOPSIG|IF(EXIT|SIGNAL|STOPP|CONTINU)ED)
    | (BIG|LITTLE|PDP)_ENDIAN | BYTE_ORDER | hto[bl]e(16|32|64) | [bl]e(16|32|64)toh
    | (u_?)?(int|quad)(_fast|_least|max|ptr)?[0-9]*_t | (pthread|cookie)_\w+_t | u_?(char|short|int|long)
    | (s?size|ptrdiff|nullptr|max_align|l{0,2}div|fpos|l?off|time|timer|clock|clockid|s?useconds|[gpu]?id|fsid|key|dev
       |ino|mode|nlink|[cd]addr|register|blksize|(fs)?blkcnt|fsfilcnt|sigset|locale|pthread|comparison_fn|mbstate|wint
       |float|double)(64)?_t | fd_(set|mask) | va_(list|start|end|arg|copy)
    | testbench | hlsgen_run | (?i:defines|parameters)""",
    re.VERBOSE,
)


# A function may overload one of the C library's, but a namespace may not share its name. These are the likely ones.
_GLOBAL_NAMES = re.compile(
    r"""abort | abs | access | alarm | a?(sin|cos|tan)h? | atan2 | cbrt | ceil | clock | clone | close | daemon | div
    | dup | erf | exit | exp2? | floor | fma | fork | free | gamma | hypot | index | [jy][01n] | kill | labs | link
    | log(2|10)? | malloc | nan | nice | open | pause | pow | puts | raise | rand | random | read | remainder | remove
    | rename | rewind | round | select | sleep | sqrt | stat | sync | system | time | timezone | tm | trunc | wait
    | write | (ap|ac|hw)_\w+""",
    re.VERBOSE,
)


def check_project_name(name: str) -> None:
    _check_identifier(name, f"project_name {name!r} cannot name a C++ function", f"{name.lower()}_top")


def check_namespace(namespace: str) -> None:
    for name in namespace.split("::"):
        is_taken = name.endswith(_SUFFIXES) or bool(_GLOBAL_NAMES.fullmatch(name))
        _check_identifier(
            name, f"namespace {namespace!r} cannot name a C++ namespace", f"my_{name.lower()}_ip", is_taken
        )


def _check_identifier(name: str, refusal: str, suggestion: str, is_taken: bool = False) -> None:
    if not re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*", name) or len(name) > 64:
        raise Error(f"{refusal}; start with a letter, and use up to 64 letters, digits and single _")
    if is_taken or name.lower() in _RESERVED or name in errno.errorcode.values() or _DECLARED.fullmatch(name):
        raise Error(f"{refusal}, as C++ or the generated code uses that name; try '{suggestion}'")


class Namer:
    """Hands out distinct identifiers. They are in lower case, so that no upper-case macro can hit one."""

    def __init__(self, *taken: str) -> None:
        self._taken = {*_RESERVED, *taken}
        self._last: dict[str, int] = {}

    def port(self, name: str) -> str:
        """One that AMD's tools keep for the port's pins."""
        identifier = self(name)
        return self(name) if identifier in _RENAMED_PORTS else identifier

    def __call__(self, name: str) -> str:
        letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
        base = re.sub(r"[^a-z0-9]+", "_", letters)[-_LONGEST:].strip("_") or "unnamed"
        if base[0].isdigit() or re.match(r"(ap|ac|nnet)_", base):
            base = f"n_{base}"
        candidate = base
        while candidate in self._taken or candidate.endswith(_SUFFIXES):
            self._last[base] = self._last.get(base, 0) + 1
            candidate = f"{base}_{self._last[base]}"
        self._taken.add(candidate)
        return candidate


def short_names(names: Iterable[str]) -> dict[str, str]:
    """For each layer's name, which may be an exporter's path, the shortest end that tells it from the others."""
    paths = {name: _path_of(name) for name in names}
    ends = Counter(path[first:] for path in paths.values() for first in range(len(path)))
    short = {}
    for name, path in paths.items():
        first = next((first for first in reversed(range(len(path))) if ends[path[first:]] == 1), 0)
        words = re.findall(r"[^\W_]+", "_".join(path[first:]))
        while "/" in name and len(words) > 1 and len("_".join(words)) > _LONGEST_SHORT_NAME:
            del words[0]
        short[name] = "_".join(words)
    return short


def _path_of(name: str) -> tuple[str, ...]:
    """Without what PyTorch and Brevitas add to every name. The operator at a path's end is joined to its module."""
    parts = name.removeprefix("node_")[-_LONGEST_PATH:].split("/")
    *modules, last = [part for part in parts if part not in ("", "export_handler")] or [name]
    if not modules:
        return (last,)
    module = modules.pop()
    if last.lower() in module.lower():
        return (*modules, module)
    return (*modules, f"{last}_{module}" if module[0].isdigit() else f"{module}_{last}")


def channel_namer(project_name: str, *taken: str) -> Namer:
    """A top function `x_beat` rules out a stream `x`, whose type would have that name."""
    return Namer(project_name, *(project_name.removesuffix(suffix) for suffix in ("_beat", "_type")), *taken)


def layer_namer(project_name: str, *taken: str) -> Namer:
    """A top function `y_config` rules out a layer `y`."""
    suffixes = filter(project_name.endswith, ("_config", "_epilogue", "_task"))
    return Namer(*map(project_name.removesuffix, suffixes), *taken)


def top_module(project_name: str, namespace: str | None) -> str:
    """In the Verilog. Every other module's name starts with it."""
    return f"{namespace.replace('::', '_')}_{project_name}" if namespace else project_name


def as_text(name: str) -> str:
    """The name in quotes, with every character that C++, Tcl, CMake or Markdown could act on escaped."""
    return '"' + re.sub(r"[^A-Za-z0-9 _./:,+=()-]", lambda match: f"\\x{{{ord(match[0]):x}}}", name) + '"'


def tcl_word(text: str) -> str:
    """One Tcl word that stands for exactly this text."""
    return re.sub(r"[^A-Za-z0-9_.-]", lambda match: f"\\u{ord(match[0]):04x}", text)


def cmake_word(text: str) -> str:
    """One CMake argument. CMake reads its values again as lists and expressions, which no escape survives."""
    if not re.fullmatch(r"[A-Za-z0-9 _.:/+-]*", text):
        raise Error(f"{text!r} cannot go into a CMake file; use only letters, digits, spaces and _ . : / + -")
    return f'"{text}"'
