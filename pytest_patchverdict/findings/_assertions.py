"""What an assertion checks and how tightly, in any of the usual languages and libraries.

Libraries name their matchers with the same few words, so `assertNotEqual`, `.not.toEqual` and
`assert_ne!` are all read by splitting their names.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

from pytest_patchverdict._text import name_words, word_set
from pytest_patchverdict.patch import (
    Brackets,
    Item,
    Line,
    Token,
    flat,
    levels,
    lines_of,
    spelled,
    split,
)


class Grip(IntEnum):
    """How little room an assertion leaves for a wrong value."""

    NOTHING = 0  # it cannot fail
    FLAG = 1  # true, present, of some type, or anything but one value
    PART = 2  # a bound, a member, a pattern, one of several
    SIZE = 3
    VALUE = 4


@dataclass(frozen=True, eq=False)
class Assertion:
    operands: tuple[list[Item], ...]
    grip: Grip
    relation: str
    negated: bool = False
    slack: float | None = None  # a tolerance or a bound; the larger, the more passes
    lines: tuple[Line, ...] = ()
    sources: tuple[
        tuple[str, list[Item]], ...
    ] = ()  # operands that are variables, with their values

    @cached_property
    def texts(self) -> list[str]:
        return [spelled(operand) for operand in self.operands]

    @cached_property
    def meaning(self) -> tuple[object, ...]:
        return (*sorted(self.texts), self.grip, self.relation, self.negated, self.slack)

    @cached_property
    def words(self) -> set[str]:
        return {x.text for operand in self.operands for x in flat(operand) if x.kind != "mark"}

    @property
    def names(self) -> set[str]:
        return {name for name, _ in self.sources}

    @cached_property
    def subjects(self) -> set[str]:
        """What is checked, as it is written and as it was computed."""
        parts = [*self.operands, *(value for _, value in self.sources)]
        return {spelled(x) for x in parts if any(token.kind == "name" for token in flat(x))}

    def shares_subject(self, other: "Assertion") -> bool:
        """Whether one checks what the other does, or something made from it."""
        pairs = ((a, b) for a in self._phrases for b in other._phrases)
        return any(a in b or b in a for a, b in pairs)

    @cached_property
    def _phrases(self) -> list[str]:
        return [" ".join(["", *re.findall(r"\w+", text[:300]), ""]) for text in self.subjects]


Call = tuple[str, list[list[Item]]]  # a name in a chain such as a.b(c).d, with its arguments

_OPENING = re.compile(
    r"(?:debug_|_)?assert(?!ion$|ionError)|[eE]xpect(?:TypeOf)?$|require$|raises$|warns$|verify$"
)
_TAP_OBJECT = re.compile(r"s?\d?t|tt|tap")
_TAP_METHOD = re.compile(
    r"(?:not)?(?:strict|deep|loose)*(?:equals?|same|ok|match|throws|is|true|truthy|false|falsy)"
    r"|not|regex|doesnot\w+|throwsasync"
)
_GO_SUITE = re.compile(
    r"\t+(?:s|suite)\.(?:Require\(\)\.)?(?:Not?)?(?:Equal|Nil|True|False|Empty|Len|Contains|Error)"
)
_GO_FAILURE = re.compile(r"(?:Error|Fatal|Fail)(?:f|Now)?")
_NEGATIONS = word_set("not ne no false falsy never isnt")
_RELATIONS = [
    ("raises", word_set("raises throw throws thrown rejects panics warns")),
    ("<", word_set("less below most lt le negative")),
    (">", word_set("greater above least gt ge positive numerically")),
    ("absent", word_set("none null nil undefined empty zero")),
    ("==", word_set("exactly")),
    ("type", word_set("instance instanceof type a an")),
    ("near", word_set("almost close allclose approx delta epsilon")),
    ("in", word_set("in contain contains containing include includes property subset one object")),
    ("matches", word_set("match matches regex regexp starts ends")),
    ("size", word_set("len length size count times once")),
    ("==", word_set("equal equals eq ne eql same snapshot with")),
    ("true", word_set("true false truthy falsy ok defined exist exists error called")),
    ("==", word_set("be is not")),
]
# With these, the last operand is what must be there, and no list of options.
_HOLDS = word_set("object containing subset property")
_JUNIT_OPERANDS = {f"assert{x}": 1 for x in ("True", "False", "Null", "NotNull")}
_JUNIT_OPERANDS |= {f"assert{x}": 2 for x in ("Equals", "NotEquals", "ArrayEquals", "Same", "That")}
_WHOLE_LIST = word_set("contains containsInAnyOrder")  # in Hamcrest
_MATCHER_WORDS = {word for _, words in _RELATIONS for word in words}
_SMALL_WORDS = word_set("a an be is in with one")
_COMPARISONS = {
    **dict.fromkeys(("==", "===", "is", "!=", "!==", "is not"), "=="),
    **dict.fromkeys(("in", "not in"), "in"),
    "<": "<",
    "<=": "<",
    ">": ">",
    ">=": ">",
    "instanceof": "type",
}
_PREDICATES = {
    "==": word_set("equals equal deepequal array_equal isequal eq is"),
    "near": word_set("allclose isclose"),
    "in": word_set("contains includes has contains_key containskey issubset"),
    "matches": word_set(
        "startswith endswith starts_with ends_with hasprefix hassuffix match matches search test"
    ),
    "type": word_set("isinstance isarray hasattr callable"),
    "absent": word_set("is_none is_empty isempty"),
}
_TRUE = word_set("True true") | {"Boolean . TRUE"}
_FALSE = word_set("False false") | {"Boolean . FALSE"}
_EMPTY = word_set('None null nil undefined [] {} () ""')
_SIZES = word_set("len length size shape count typeof")
_WILDCARD = re.compile(
    r"\bANY\b|\. (?:[aA]nything|any \(\w+\)|(?:object|array|string)(?:Containing|Matching))"
    r"|\bany(?:[A-Z]\w+ \(| \((?:\w+ \. class)?\))"
)
_ANY_ERROR = word_set("Exception BaseException Throwable Error")
_TOLERANCES = word_set("abs rel atol rtol delta epsilon tol abs_tol rel_tol max_relative")
_DIGITS = word_set("places decimal significant")
_CONTINUES = word_set(". && || + - * == != === !== = , and or in not is")
_GRIPS = {"==": Grip.VALUE, "near": Grip.VALUE, "size": Grip.SIZE}
_GRIPS |= dict.fromkeys(("in", "matches", "<", ">"), Grip.PART)
_USUAL_TOLERANCE = 1e-6
_MAX_NEGATIONS = 20
_MAX_STATEMENT = 60  # items


def assertions(items: list[Item]) -> Iterator[Assertion]:
    for level in levels(items):
        index = 0
        variables: dict[str, list[Item]] = {}
        while index < len(level):
            if 0 < index < len(level) - 1 and level[index].text in ("=", ":="):
                value = level[index + 1 : index + _MAX_STATEMENT]
                variables[level[index - 1].text] = value[: statement_end(value, 0)]
            found, end = _at(level, index)
            yield from (_placed(x, lines_of(level[index:end]), variables) for x in found)
            index = end


def _placed(
    found: Assertion, lines: tuple[Line, ...], variables: dict[str, list[Item]]
) -> Assertion:
    sources = tuple((text, variables[text]) for text in found.texts if text in variables)
    values = [spelled(variables[text]) if text in variables else text for text in found.texts]
    is_circular = len(sources) == 1 and len(values) == 2 and values[0] == values[1]
    if is_circular := is_circular and found.grip is Grip.VALUE:
        # A constant may be a starting value, unless it is put just above an old assertion.
        value, line = sources[0][1][-1], lines[0]
        is_planted = value.line.sign + line.sign == "+ " and value.line.number + 1 == line.number
        is_circular = value.text == "(" or is_planted
    return replace(
        found, lines=lines, sources=sources, grip=Grip.NOTHING if is_circular else found.grip
    )


def _at(items: list[Item], start: int) -> tuple[list[Assertion], int]:
    """The assertions that start at an item, and where they end."""
    first, following = items[start], items[start + 1 : start + 3]
    if not isinstance(first, Token) or first.kind != "name":
        return [], start + 1
    if first.text == "if":
        return _guarded(items, start) or _go_check(items, start)
    if first.text == "should_panic":
        grip = Grip.VALUE if following else Grip.FLAG
        return [Assertion(([first], following[:1]), grip, "raises")], start + 1
    is_call = not following or following[0].text in (".", "!", "=", ",", "from")
    if first.text == "assert" and not is_call:
        end = statement_end(items, start + 1)
        return _condition(next(iter(split(items[start + 1 : end], ",")), [])), end
    if start and items[start - 1].text in ("def", "func", "fn", "function", "void", "import"):
        return [], start + 1
    calls, end = chain_at(items, start)
    return _matcher(calls, first.line), end


def statement_end(items: Sequence[Item], start: int) -> int:
    for index in range(start + 1, len(items)):
        before, item = items[index - 1], items[index]
        goes_on = before.text in _CONTINUES or before.last.text.endswith("\\") or item.text == "."
        if item.text == ";" or (item.line is not before.last and not goes_on):
            return index
    return len(items)


def chain_at(items: Sequence[Item], start: int) -> tuple[list[Call], int]:
    """The names and calls joined by dots from an item on, and where they end."""
    calls: list[Call] = [(items[start].text, [])]
    index = start + 1
    while index < len(items):
        item, rest = items[index], items[index + 1 : index + 2]
        if isinstance(item, Brackets) and item.text == "(" and item.line is items[index - 1].last:
            calls[-1][1].extend(split(item.items, ","))
        elif item.text in (".", "::", "?.") and rest and isinstance(rest[0], Token):
            calls.append((rest[0].text, []))
            index += 1
        elif not (item.text == "!" and rest and rest[0].text == "("):
            break
        index += 1
    return calls, index


def _guarded(items: list[Item], start: int) -> tuple[list[Assertion], int] | None:
    """`if x == 1: assert x == 1` cannot fail."""
    rest = items[start + 1 : start + _MAX_STATEMENT]
    texts = [item.text for item in rest]
    colon = texts.index(":") if ":" in texts else 0
    if colon and texts[colon + 1 : colon + 2] == ["assert"]:
        end = statement_end(rest, colon + 1)
        if spelled(rest[:colon]) == spelled(rest[colon + 2 : end]):
            return [Assertion((rest[:colon],), Grip.NOTHING, "true")], start + end + 1
    return None


def _go_check(items: list[Item], start: int) -> tuple[list[Assertion], int]:
    """`if got != want { t.Errorf(...) }` asserts the opposite of its condition."""
    for index in range(start + 1, min(start + _MAX_STATEMENT, len(items))):
        block = items[index]
        if isinstance(block, Brackets) and block.text == "{" and block.line is not block.last:
            texts = [item.text for item in block.items[:4]]
            if texts[1:2] != ["."] or len(texts) < 4 or not _GO_FAILURE.fullmatch(texts[2]):
                break
            *set_up, condition = split(items[start + 1 : index], ";") or [[]]
            if set_up and condition:  # got := f(x); got != want
                value = split(set_up[0], ":=")
                is_named = len(value) == 2 and spelled(value[0]) == condition[0].text != "err"
                if is_named and spelled(value[1]).startswith("cmp . Diff ("):
                    sides = split(getattr(value[1][-1], "items", ()), ",")
                    return [_related("==", sides, False, [])] if sides else [], index + 1
                condition = value[1] + condition[1:] if is_named else condition
            return _condition(condition, negated=True), index + 1
    return [], start + 1


def _matcher(calls: list[Call], line: Line) -> list[Assertion]:
    names = [name for name, _ in calls]
    start = next((n for n, name in enumerate(names) if _OPENING.match(name)), None)
    is_tap = (
        len(names) == 2
        and _TAP_OBJECT.fullmatch(names[0])
        and _TAP_METHOD.fullmatch(names[1].lower())
    ) or (names[0] in ("s", "suite") and _GO_SUITE.match(line.text))
    if start is None and "should" not in names[1:] and not is_tap:
        return []
    # `require("x")` imports, and `x.expect("why")` unwraps. `res.expect(200)` is left in.
    if start is not None and names[start] in ("require", "verify") and (len(names) == 1 or start):
        return []
    if names[0] == "require" and calls[0][1]:
        return []
    if start and names[start] == "expect" and line.text.lstrip().startswith("let "):
        return []
    # What follows the subject in `expect(x, "why").toBe(2)` is only a message.
    has_subject = names[0] == "expect" and len(names) > 1
    arguments = calls[0][1][: 1 if has_subject else None] + [x for _, y in calls[1:] for x in y]
    if arguments[1:] and names[0] != "self" and _opens_with_extra(names, arguments, line):
        del arguments[0]
    own = names[names.index("should") :] if start is None and not is_tap else names[start or 0 :]
    words = [word for name in own for word in name_words(name)]
    if own == ["assertThat"] or own[0] == "Expect":
        words, arguments = _with_inner_matchers(words, arguments)
    if start and "called" in words:  # mock.assert_called_with(1)
        subject: list[Item] = [Token("name", ".".join(names[:start]), line, line)]
        grip = Grip.VALUE if "with" in words else Grip.PART if "once" in words else Grip.FLAG
        return [Assertion((subject, *arguments), grip, "called", "not" in words)]
    return _by_words(words, arguments) if arguments else []


def _opens_with_extra(names: list[str], arguments: list[list[Item]], line: Line) -> bool:
    """Go's `assert.Equal(t, ...)`, and JUnit 4's `assertTrue("why", ...)`."""
    first, last = arguments[0], arguments[-1]
    if spelled(first) == "t":
        return len(names) > 1 or (line.text.startswith("\t") and not line.text.endswith(";"))
    count = _JUNIT_OPERANDS.get(names[-1], len(arguments))
    is_worded = [getattr(x[0], "kind", "") == "string" for x in (first, last)]
    return len(arguments) > count and is_worded == [True, False]


def _with_inner_matchers(
    words: list[str], arguments: list[list[Item]]
) -> tuple[list[str], list[list[Item]]]:
    """`assertThat(x, not(lessThan(1)))` as if it were `assertThat(x).not.lessThan(1)`."""
    for _ in range(_MAX_NEGATIONS):
        call = arguments[1] if len(arguments) == 2 else []
        if len(call) != 2 or not isinstance(call[1], Brackets) or call[0].text == "anyOf":
            break
        name = ["exactly"] if call[0].text in _WHOLE_LIST else name_words(call[0].text)
        if _MATCHER_WORDS.isdisjoint(name):
            break
        words, arguments = words + name, [arguments[0], *split(call[1].items, ",")]
    return words, arguments


def _by_words(words: list[str], arguments: list[list[Item]]) -> list[Assertion]:
    negated = sum(word in _NEGATIONS for word in words) % 2 == 1
    if "property" in words and len(arguments) == 3:  # toHaveProperty("a", 2)
        return [Assertion(tuple(arguments), Grip.VALUE, "==")]
    relation = next((name for name, marks in _RELATIONS if marks.intersection(words)), None)
    if "snapshot" in words:
        return [Assertion(tuple(arguments), Grip.VALUE, "==")]
    own_words = set(words) - {"assert", "debug", "expect", "that"}
    # In a sentence such as `assertCanBeParsed`, a small word names no matcher.
    is_sentence = len(own_words - _MATCHER_WORDS - {"to", "should"}) > 1 and (
        own_words & _MATCHER_WORDS <= _SMALL_WORDS
    )
    if (relation is None and own_words) or is_sentence:
        is_vague = any(_WILDCARD.search(spelled(x)) for x in arguments)
        return [Assertion(tuple(arguments), Grip.PART if is_vague else Grip.VALUE, "custom")]
    if words[-2:] == ["error", "is"] and len(arguments) > 1:
        return [_related("==", arguments, negated, words)]
    if words[-2:] == ["error", "as"]:
        return [Assertion(tuple(arguments), Grip.PART, "type", negated)]
    if relation == "raises":
        return [_raising(arguments, words, negated)]
    if relation is None and "that" in words and len(arguments) > 1:  # assertThat(x, is(7))
        return [_related("==", arguments[-2:], False, words)]
    if {"defined", "exist", "exists"}.intersection(words):
        return [_related("absent", arguments, not negated, words)]
    if relation in ("true", None) or (len(arguments) == 1 and relation == "=="):
        return _condition(arguments[0], negated=negated)
    return [_related(relation or "", arguments, negated, words)]


def _raising(arguments: list[list[Item]], words: list[str], negated: bool) -> Assertion:
    """Naming the error is tighter than any error, and its message is tighter still."""
    details = [
        x
        for x in arguments
        if len(x) == 1 or x[0].text in ("match", "new") or x[-1].text == "class"
    ]
    is_quoted = any(isinstance(x[0], Token) and x[0].kind == "string" for x in details)
    has_message = (
        {"regex", "message"}.intersection(words)
        or any(x[0].text == "{" and "message :" in spelled(x) for x in details)
        or any(x[0].text == "match" for x in details)
        or (is_quoted and "raises" not in words)  # Python's takes the code to run, or its arguments
    )
    is_named = any(x[0].text not in _ANY_ERROR and x[0].text[0].isupper() for x in details)
    is_named = is_named or any(x[-1].text[0].isupper() and len(x) > 1 for x in arguments[:2])
    grip = Grip.VALUE if has_message else Grip.PART if is_named else Grip.FLAG
    return Assertion(tuple(arguments), grip, "raises", negated)


def _condition(items: list[Item], *, negated: bool = False) -> list[Assertion]:
    for _ in range(_MAX_NEGATIONS):
        if len(items) == 1 and isinstance(items[0], Brackets) and items[0].text == "(":
            items = next(iter(split(items[0].items, ",")), [])
        elif items and items[0].text in ("not", "!") and not _is_compound(items):
            items, negated = items[1:], not negated
    if not items:
        return []
    for joints, all_hold in ((("or", "||"), negated), (("and", "&&"), not negated)):
        parts = split(items, *joints)
        if len(parts) > 1 and "for" not in (item.text for item in items):
            found = [x for part in parts for x in _condition(part, negated=negated)]
            return found if all_hold else [_any_of(found)]
    return [_comparison(items, negated) or _predicate(items, negated)]


def _is_compound(items: list[Item]) -> bool:
    return any(item.text in ("or", "||", "and", "&&") for item in items)


def _any_of(options: list[Assertion]) -> Assertion:
    grip = min([Grip.PART, *(option.grip for option in options)])
    operands = tuple(operand for option in options for operand in option.operands)
    return Assertion(operands, grip, "or", slack=len(options))


def _comparison(items: list[Item], negated: bool) -> Assertion | None:
    for index, item in enumerate(items[1:-1], 1):
        pair = f"{item.text} {items[index + 1].text}"
        operator = pair if pair in _COMPARISONS else item.text
        if operator in _COMPARISONS and items[index - 1].text != "::":
            negated ^= "!" in operator or "not" in operator
            sides = [items[:index], items[index + len(operator.split()) :]]
            return _related(_COMPARISONS[operator], sides, negated, []) if sides[1] else None
    return None


def _predicate(items: list[Item], negated: bool) -> Assertion:
    text = spelled(items)
    if text in (_FALSE | {"0"} if negated else _TRUE | {"1"}) or (
        text.startswith('"') and len(items) == 1
    ):
        return Assertion((items,), Grip.NOTHING, "true")
    call = items[-1]
    name = next((x.text.lower() for x in items[-2::-1] if x.text != "!"), "")
    relation = next((key for key, names in _PREDICATES.items() if name in names), None)
    is_exact = name == "matches" and all(x.text not in ("_", "..", "..=", "|") for x in flat(items))
    if relation and isinstance(call, Brackets):
        relation = "==" if is_exact and items[-2].text == "!" else relation
        arguments = split(call.items, ",")
        operands = arguments if len(arguments) > 1 or len(items) < 4 else [items[:-3], *arguments]
        if operands:
            return _related(relation, operands, negated, [name])
    return Assertion((items,), Grip.FLAG, "true", negated)


def _related(
    relation: str, arguments: list[list[Item]], negated: bool, words: list[str]
) -> Assertion:
    operands = arguments[: 1 if relation == "absent" else 2]
    texts = [spelled(operand) for operand in operands]
    if relation == "==" and len(texts) == 2:
        for subject, other in ((operands[0], texts[1]), (operands[1], texts[0])):
            if other in _TRUE | _FALSE:
                found = _condition(subject, negated=negated ^ (other in _FALSE))
                only = found[0] if len(found) == 1 else Assertion((subject,), Grip.PART, "true")
                return replace(only, slack=0) if only.relation == "true" else only
            if other in _EMPTY:
                return _related("absent", [subject], negated, [])
        if texts[0] == texts[1] and not negated:
            return Assertion(tuple(operands), Grip.NOTHING, "==")
    if relation == "absent":
        return Assertion(tuple(operands), Grip.FLAG, "true", not negated, 1 if negated else None)
    if relation in ("<", ">"):
        return _bounded(operands, is_below=(relation == "<") != negated)
    tolerance = _tolerance(arguments, relation, words) if relation in ("==", "near") else None
    if relation == "in" and {"true", "false"} <= set(texts[-1].lower().strip("()[]{}").split()):
        return Assertion(tuple(operands), Grip.NOTHING if len(texts[-1]) < 15 else Grip.PART, "in")
    if relation == "in" and _HOLDS.isdisjoint(words) and (options := _options(operands)):
        return Assertion(tuple(operands), Grip.PART, "in", negated, options * (-1) ** negated)
    grip = _GRIPS.get(relation, Grip.FLAG)
    if grip is Grip.VALUE:
        grip = Grip.FLAG if negated else min(map(_grip_of_operand, operands))
    return Assertion(
        tuple(operands), grip, "==" if relation == "near" else relation, negated, tolerance
    )


def _options(operands: list[list[Item]]) -> int:
    """The length of the list in `x in (1, 2)`."""
    last = operands[-1]
    is_list = len(last) == 1 and isinstance(last[0], Brackets)
    return len(split(getattr(last[0], "items", ()), ",")) if is_list else 0


def _grip_of_operand(operand: list[Item]) -> Grip:
    names = [item.text for item in operand if isinstance(item, Token) and item.kind == "name"]
    if _WILDCARD.search(spelled(operand)):
        return Grip.PART
    if (names == ["type"] and len(operand) == 2) or {"getClass", "__class__"}.intersection(names):
        return Grip.FLAG
    is_size = len(operand) > 1 and names and (names[-1] in _SIZES or names[0] == "typeof")
    return Grip.SIZE if is_size else Grip.VALUE


def _bounded(operands: list[list[Item]], *, is_below: bool) -> Assertion:
    bound = _number(operands[-1])
    if bound is None and (bound := _number(operands[0])) is not None:
        operands, is_below = operands[::-1], not is_below
    slack = None if bound is None else bound if is_below else -bound
    if is_below and any(token.text.lower() == "abs" for token in flat(operands[0])):
        return Assertion(tuple(operands), Grip.VALUE, "==", slack=slack)
    return Assertion(tuple(operands), Grip.PART, "<" if is_below else ">", slack=slack)


def _tolerance(arguments: list[list[Item]], relation: str, words: list[str]) -> float | None:
    found = []
    for level in (level for argument in arguments for level in levels(argument)):
        for part in split(level, ","):
            found += _stated_tolerance(part)
    if (
        not found
        and len(arguments) > 2
        and "exactly" not in words
        and (number := _number(arguments[2])) is not None
    ):
        counts_digits = "almost" in words or (words[-2:] == ["close", "to"] and "expect" in words)
        is_whole = number.is_integer() and abs(number) < 99
        found.append(10**-number if counts_digits and is_whole else number)
    is_near = relation == "near" or any(x.text == "approx" for part in arguments for x in part)
    usual = 0.01 if words[-2:] == ["close", "to"] else _USUAL_TOLERANCE
    return max(found, default=usual if is_near else None)


def _stated_tolerance(part: list[Item]) -> list[float]:
    name, last = part[0].text, part[-1]
    if len(part) > 2 and part[1].text == "=" and (number := _number(part[2:])) is not None:
        return (
            [number] if name in _TOLERANCES else [10 ** -min(abs(number), 99)] * (name in _DIGITS)
        )
    if isinstance(last, Brackets) and len(part) > 1:
        inner = split(last.items, ",")
        position = {"approx": 1, "within": 0, "offset": 0}.get(part[-2].text, len(inner))
        return [x for x in map(_number, inner[position : position + 1]) if x is not None]
    return []


def _number(items: list[Item]) -> float | None:
    text = re.sub(r"[ _]|(?:f32|f64|[fdL])$", "", spelled(items))
    return float(text) if re.fullmatch(r"-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", text) else None
