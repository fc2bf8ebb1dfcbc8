"""Random top-level Python, for comparing the evaluator with CPython.

A form is text with holes: `<int>` is any expression of that kind, `<list!>` a variable of it.
The module `host` stands for what tilec cannot read: CPython has it, and runs a program under several of its
answers.
"""

import random
import re

PRELUDE = """\
import collections, copy, dataclasses, enum, functools, itertools, math, operator, os, typing
import host, settings
class Mode(enum.Enum):
    A = enum.auto(); B = 5; C = enum.auto(); D = 5
class Level(enum.IntEnum):
    LOW = 1; HIGH = 4
class Point(typing.NamedTuple):
    x: int
    y: int = 2
Pair = collections.namedtuple("Pair", "a b", defaults=[7])
@dataclasses.dataclass
class Block:
    kind: typing.ClassVar[int] = 9
    side: int = 1
    sizes: list = dataclasses.field(default_factory=list)
    def grow(self, by):
        self.side += by
        self.sizes.append(by)
        return self.side
    @property
    def area(self): return self.side**2
@dataclasses.dataclass
class Cube(Block):
    depth: int = 3
    def __post_init__(self): self.depth += self.side
    def grow(self, by): return super().grow(by + 1)
def counter(start):
    def step(by):
        nonlocal start
        start += by
        return start
    return step
def gather(item, into=[]):
    into.append(item)
    return len(into)
"""

MODULES = {
    "settings.py": "SCALE = 1\nTABLE = [1]\ndef set_scale(value):\n    global SCALE\n    SCALE = value\n"
    "def scaled(value):\n    return value * SCALE\n",
    "patch.py": "import settings\nsettings.SCALE += 10\nsettings.TABLE.append(9)\nSEEN = len(settings.TABLE)\n",
    "broken.py": "import settings\nsettings.SCALE = 70\nimport host\nhost.risk()\nsettings.SCALE = 80\nSEEN = 3\n",
    "early.py": "from settings import *\nSEEN = SCALE + len(TABLE)\n",
}

LEAVES = {
    "int": "0; 1; 2; 3; 7; -1; -5; 16; 255; 1250; 2**53 + 1; -2**63; 10**20; True; Level.HIGH",
    "small": "0; 1; 2; 3; -1; -2; 5",
    "float": "0.0; -0.0; 0.1; 0.5; 2.5; -1.5; 2.675; 1e16; 1e-7; 123456.789; 1e308; 3.0; math.inf; math.nan",
    "str": "''; 'a'; 'ab'; 'a,b,,c'; ' x y '; 'Héllo'; '12'; ' -1_0 '; '1e3'; 'aaa'; 'it\\'s'; 'a\\nb\\r'; '0x1f'",
    "bool": "True; False",
    "list": "[]; [1, 2, 3]; [4, 0, 4]; settings.TABLE",
    "tuple": "(); (1,); (1, 2, 3); Point(1)",
    "dict": "{}; {'a': 1, 'b': 2}; {1: 2}",
    "set": "set(); {1}; {16, 32, 8}; frozenset([1, 2])",
    "nest": "[[1], [2, 3]]; [[0]] * 2",
    "iterator": "iter([1, 2, 3, 4, 5]); iter(range(6))",
    "function": "abs; counter(0); gather; settings.scaled; operator.neg",
    "block": "Block(); Cube(2)",
    "spec": "''; '>6'; '<4'; '*^7'; '+'; '05'; ','; '.2f'; '.3'; '.1'; '10.2e'; 'g'; '.0%'; '#x'; '_d'; '08.3f'; 'b'",
    "percent": "'%d'; '%5s|'; '%-5s|'; '%r'; '%.2f'; '%+05d'; '%x'; '%.1s'; '%e%%'; '% d'; '%#o'; '%08.2f'; '%g'",
    "key": "'a'; 'b'; 1; 1.0; True; (1, 2); (1.0, 2); None; Mode.B; Mode.D",
    "error": "Exception; ValueError; (KeyError, IndexError); LookupError; ZeroDivisionError; TypeError; ImportError",
    "compare": "<; <=; ==; !=; >; >=",
    "arithmetic": "+; -; *; //; %",
}

FORMS = {
    "int": """<int> <arithmetic> <int>; <int> & <int>; <int> ^ <int>; <int> >> <small>; <int> << <small>; ~<int>
        <small> ** <small>; abs(<int>); int(<float>); int(<str>); int(<str>, 16); round(<float>); round(<int>, <small>)
        len(<items>); len(<str>); len(<dict>); sum(<iterable>); max(<iterable>); min(<int>, <int>); <list>[<small>]
        max(<iterable>, key=<function>, default=0); <tuple>[<small>]; <dict>[<key>]; <dict>.get(<key>, <int>)
        <dict!>.pop(<key>, 0); <dict!>.setdefault(<key>, <int>); <list!>.pop(); <list!>.pop(<small>); next(<iterator>)
        next(<iterator>, -1); <function>(<int>); <int> if <bool> else <int>; <int> or <int>; <int> and <int>
        <list>.index(<small>); <list>.count(<small>); <str>.find(<str>); <str>.count(<str>); <int>.bit_length()
        math.floor(<float>); math.ceil(<float>); math.gcd(<int>, <int>); math.lcm(<small>, <int>); math.isqrt(<int>)
        math.prod(<list>); pow(<int>, 5, <int>); functools.reduce(operator.sub, <iterable>); Mode(<small>).value
        Mode['C'].value; <block>.area; <block>.grow(<small>); <block>.kind; Point(<int>)._replace(y=<int>).y
        settings.SCALE; <nest>[<small>][0]; int(os.environ.get('SEEDED', '1')); getattr(<block>, 'depth', <int>)""",
    "float": """<float> <arithmetic> <float>; <int> / <int>; <float> / <int>; <float> ** <small>; <float> ** <float>
        <int> <arithmetic> <float>; float(<str>); float(<int>); round(<float>, <small>); -<float>; abs(<float>)
        math.sqrt(<float>); math.log2(<int>); math.log(<float>, 2); math.exp(<float>); math.pow(<float>, <small>)
        sum([<float>, <float>, <float>]); max(<float>, <float>); math.fabs(<int>)""",
    "str": """<str> + <str>; <str> * <small>; <str>[<small>]; <str>[<small>:]; <str>[::-1]; str(<any>); repr(<any>)
        format(<int>, <spec>); format(<float>, <spec>); format(<str>, <spec>); <percent> % <scalar>; hex(<int>)
        '{}-{k!r}{{'.format(<any>, k=<any>); '{1:>4}{0}'.format(<any>, <int>); f'{<int!>:03}|{<list!>}'; <str>.upper()
        <str>.strip(); <str>.rstrip(<str>); <str>.replace(<str>, <str>); <str>.join(map(str, <iterable>)); Mode.D.name
        <str>.zfill(5); <str>.removeprefix(<str>); <str>.capitalize(); <str>.rpartition(<str>)[0]; str(Mode.A)
        '|'.join(<str>.split()); '|'.join(<str>.rsplit(<str>, 1)); '|'.join(<str>.splitlines()); chr(65 + <small>)""",
    "bool": """<int> <compare> <int>; <int> <compare> <float>; <str> <compare> <str>; <items> <compare> <items>
        <any> == <any>; <int> < <int> <= <int>; <small> in <iterable>; <key> in <dict>; <str> in <str>; not <any>
        bool(<any>); <list> is <list>; <any> is None; <int> is <int!>; any(<iterable>); all(<iterable>)
        isinstance(<any>, int); isinstance(<any>, (list, set)); isinstance(<any>, tuple); isinstance(<block>, Cube)
        type(<any>) is int; <str>.startswith(<str>); <str>.isdigit(); <bool> and <bool>; <bool> or <bool>
        hasattr(<any>, 'value'); hasattr(<block>, 'depth'); callable(<any>); math.isnan(<float>)""",
    "list": """[<int>, <int>]; [*<iterable>, <int>]; list(<iterable>); <list> + <list>; <list> * <small>; <list>[:]
        <list>[<small>:<small>]; <list>[::<small>]; sorted(<iterable>)
        sorted(<iterable>, key=<function>, reverse=<bool>)
        [v * <int> for v in <iterable> if v != <small>]; [v + w for v in <list> for w in <iterable>]; <nest>[<small>]
        [f(1) for f in [lambda w: v + w for v in <list>]]; <block>.sizes; <list> if <bool> else <list>; <list> or <list>
        copy.copy(<list>); list(<dict>.values()); [a * b for a, b in zip(<iterator!>, <iterator!>)]
        [i + v for i, v in enumerate(<iterable>, <small>)]; [sum(row) for row in itertools.product(<list>, <tuple>)]
        [a - b for a, b in itertools.combinations(<iterable>, 2)]; [(<int!> := v) for v in <tuple>]""",
    "tuple": "(<int>, <int>); tuple(<iterable>); <tuple> + <tuple>; <tuple>[1:]; divmod(<int>, <int>); Pair(<int>)",
    "dict": """{<key>: <int>, <key>: <int>}; {**<dict>, <key>: <int>}; <dict> | <dict>; dict(<dict>, a=<int>)
        {v % 3: v for v in <iterable>}; dict(zip(<str>, <iterable>)); <dict>.copy(); Point(<int>)._asdict()""",
    "set": "set(<iterable>); <set> | <set>; <set> & <set>; <set> - <set>; <set> ^ <set>; {v // 2 for v in <iterable>}",
    "nest": "[<list>, <list>]; <nest> + [<list>]; copy.deepcopy(<nest>); list(<nest>); [<list> for _ in range(2)]",
    "iterator": """iter(<iterable>); map(<function>, <iterable>); filter(None, <iterable>); reversed(<list>)
        (v + <int> for v in <iterable>); itertools.chain(<iterable>, <iterable>); itertools.accumulate(<iterable>)
        itertools.islice(<iterable>, <small>); itertools.islice(itertools.count(<int>), 1, 6, 2)
        iter(<dict>.values())""",
    "function": """lambda v: v + <int>; lambda v, k=<int>: v * k; functools.partial(operator.add, <int>); counter(<int>)
        functools.lru_cache(<function>); functools.lru_cache(maxsize=1)(<function>); <block>.grow""",
    "block": "Block(<int>, <list>); Cube(<small>, depth=<int>); dataclasses.replace(<block>, side=<int>)",
    "items": "<list>; <tuple>; <set>; range(<small>, <small>)",
    "iterable": "<list>; <list>; <tuple>; <iterator>; <set>; range(<small>); <dict>.values()",
    "scalar": "<int>; <float>; <str>; <bool>",
    "any": "<int>; <float>; <str>; <bool>; <list>; <tuple>; <dict>; <set>; <nest>; <block>; <key>; <iterator>",
}

HOST_FORMS = {
    "int": "host.number(); host.risk(); host.call(<function>); host.number() or <int>",
    "bool": "host.flag(0); host.flag(1); host.flag(2)",
    "list": "host.same(<list>); list(range(host.number()))",
}

VARIABLES = ["int", "float", "str", "bool", "list", "tuple", "dict", "set", "nest", "iterator", "function", "block"]

SIMPLE = """<int!> += <int>; <list!> += <iterable>; <list!> *= <small>; <list!>.append(<int>)
    <list!>.extend(<iterable>)
    <list!>.insert(<small>, <int>); <list!>.sort(); <list!>.reverse(); <list!>.remove(<small>); del <list!>[<small>]
    <list!>[<small>] = <int>; <list!>[<small>:<small>] = <tuple>; <dict!>[<key>] = <int>; <dict!>[<key>] += 1
    del <dict!>[<key>]; <dict!>.update(<dict>); <dict!> |= <dict>; <set!>.add(<small>)
    <set!> |= <set>; <tuple!> += <tuple>
    <nest!>[<small>].append(<int>); <nest!>.append(<list>); <int!>, <int!> = <int>, <int>; <int!>, *<list!> = <iterable>
    <block!>.side = <int>; Block.kind = <int>; settings.SCALE = <int>; settings.set_scale(<int>); <function>(<int>)
    globals()['<int!>'] = <int>; globals().update(<int!>=<int>); setattr(settings, 'SCALE', <int>); assert <bool>
    os.environ['SEEDED'] = str(<small>); from patch import SEEN as <int!>; from early import SEEN as <int!>
    import patch"""

HOST_SIMPLE = """host.change(<list>); host.change(<nest>[0]); host.call(<function>); host.risk()
    host.call(lambda v: <int>); from broken import SEEN as <int!>; <list!>[host.number()] = <int>
    exec('<int!> = 77'); host.same(settings).SCALE = 6"""

COMPOUND = [
    "if <bool>:\n<body>",
    "if <bool>:\n<body>\nelif <bool>:\n<body>\nelse:\n<body>",
    "for v in <iterable>:\n<body>\n    if v > <small>: break\n<body>\nelse:\n<body>",
    "for v in tuple(<iterable>):\n    if <bool>: continue\n    <int!> += v",
    "n = 0\nwhile n < <small> and <bool>:\n    n += 1\n<body>",
    "try:\n<body>\nexcept <error>:\n<body>",
    "try:\n<body>\n    if <bool>: raise ValueError\n<body>\nexcept <error>:\n<body>\nexcept Exception:\n<body>\n"
    "else:\n<body>\nfinally:\n<body>",
    "def <function!>(v):\n    global <everything>\n<body>\n    if <bool>: return <int>\n<body>\n    return v",
    "def <function!>(v):\n    global <everything>\n    try:\n        return <int>\n"
    "    except <error>:\n        return v",
]
HOST_COMPOUND = ["with host.quietly():\n<body>", "match host.number():\n    case 0: <int!> = 5\n    case <int!>: pass"]

HOST = """\
import contextlib
ANSWERS = 0
def flag(i): return bool(ANSWERS >> i & 1)
def number(): return ANSWERS % 3
def same(value): return value
def call(function): return function(1) if flag(0) else 0
def change(items): flag(1) and items.append(8)
def quietly(): return contextlib.suppress(Exception)
def risk():
    if flag(2): raise (ValueError, ImportError)[flag(0)]
    return 4
"""


def choices(text: str) -> list[str]:
    return [choice.strip() for choice in re.split(r"; |\n", text)]


class Writer:
    def __init__(self, seed: int, uses_host: bool) -> None:
        self.random = random.Random(seed)
        self.uses_host = uses_host
        self.names = {kind: [f"{kind}_{i}" for i in range(2)] for kind in VARIABLES}

    def opening(self) -> list[str]:
        return [f"{name} = {self.pick(LEAVES[kind])}" for kind, names in self.names.items() for name in names]

    def pick(self, text: str) -> str:
        return self.random.choice(choices(text))

    def hole(self, kind: str, depth: int) -> str:
        if kind == "everything":
            return ", ".join(name for names in self.names.values() for name in names)
        if kind == "body":
            lines = "\n".join(self.statement(depth - 1) for _ in range(self.random.randint(1, 2)))
            return "\n".join("    " + line for line in lines.split("\n"))
        if kind.endswith("!"):
            return self.random.choice(self.names[kind[:-1]])
        if self.uses_host and kind in HOST_FORMS and self.random.random() < (0.4 if kind == "bool" else 0.03):
            return self.fill(self.pick(HOST_FORMS[kind]), depth - 1)
        if kind in FORMS and (kind not in LEAVES or (depth > 0 and self.random.random() < 0.6)):
            return f"({self.fill(self.pick(FORMS[kind]), depth - (kind in LEAVES))})"
        if kind in self.names and self.random.random() < 0.6:
            return self.random.choice(self.names[kind])
        leaf = self.pick(LEAVES[kind])
        return leaf if kind in ("compare", "arithmetic") else f"({leaf})"

    def fill(self, form: str, depth: int) -> str:
        return re.sub(r"<([a-z]+!?)>", lambda found: self.hole(found[1], depth), form)

    def statement(self, depth: int = 2) -> str:
        roll = self.random.random()
        if depth > 0 and roll < 0.25:
            return self.fill(self.random.choice(COMPOUND + HOST_COMPOUND * self.uses_host), depth)
        if roll < 0.55:
            return self.fill(self.pick(HOST_SIMPLE if self.uses_host and roll > 0.52 else SIMPLE), 1)
        kind = self.random.choice(VARIABLES)
        return self.fill(f"<{kind}!> = <{kind}>", 2)

    def observation(self) -> str:
        """An expression whose text is compared."""
        kind = self.random.choice(["int", "float", "str", "bool", "list", "tuple", "dict", "nest", "block", "set"])
        value = self.fill(f"<{kind}>" if self.random.random() < 0.6 else f"<{kind}!>", 2)
        return f"sorted({value})" if kind == "set" else value
