"""Arithmetic. A query is parsed into a tree of numbers and operators, and never run as code."""

import ast
import operator
import re
from collections.abc import Callable
from decimal import Context, Decimal, localcontext

from tercet.dialog.tools import Result, Standing, said

_MOST_CHARACTERS, _LARGEST, _LARGEST_EXPONENT = 200, Decimal(10) ** 30, 1000
_DIGITS_SHOWN = 12
_LEAD = re.compile(r"^(please )?(what is|what's|how much is|calculate|compute|evaluate)\b:?")
_SPELLINGS = {
    r"\bplus\b": "+",
    r"\bminus\b|\u2212": "-",
    r"\btimes\b|\bmultiplied by\b|\u00d7|(?<=[\d )])x(?=[\d (])": "*",
    r"\bdivided by\b|\u00f7": "/",
    r"\^|\bto the power of\b": "**",
    r"(?<=\d),(?=\d{3}(?!\d))|(?<![\d.])0+(?=\d)": "",
}
_OPERATORS: dict[type, Callable[..., Decimal]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


def calculate(query: str) -> Result | None:
    if len(query) > _MOST_CHARACTERS:
        return None
    asked = text = _LEAD.sub("", query.strip().lower()).strip().rstrip("?=!. ")
    for pattern, mark in _SPELLINGS.items():
        text = re.sub(pattern, mark, text)
    if not re.fullmatch(r"[0-9.+\-*/() ]+", text) or not re.search(r"\d.*[-+*/].*\d", text):
        return None
    try:
        with localcontext(Context(prec=64)):
            value = _value(ast.parse(text, mode="eval").body, text)
    except SyntaxError:
        return None
    except ArithmeticError as fault:
        reason = fault.args[0] if type(fault) is OverflowError else "it has no value"
        return Result(f"I cannot calculate that: {reason}.", standing=Standing.UNKNOWN)
    digits = max(_DIGITS_SHOWN, value.adjusted() + 5)
    return said("calculator", f"{asked} = {Context(prec=digits).normalize(value or Decimal()):f}")


def _value(node: ast.expr, text: str) -> Decimal:
    if isinstance(node, ast.Constant) and type(node.value) in (int, float):
        value = Decimal(text[node.col_offset : node.end_col_offset])
    elif isinstance(node, ast.UnaryOp) and type(node.op) in _OPERATORS:
        value = _OPERATORS[type(node.op)](_value(node.operand, text))
    elif isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
        left, right = _value(node.left, text), _value(node.right, text)
        if isinstance(node.op, ast.Pow) and abs(right) > _LARGEST_EXPONENT:
            raise OverflowError(f"an exponent may be at most {_LARGEST_EXPONENT:,}")
        value = _OPERATORS[type(node.op)](left, right)
    else:
        raise SyntaxError
    if value and not 1 / _LARGEST <= abs(value) <= _LARGEST:
        raise OverflowError("numbers must stay between 1e-30 and 1e30")
    return value
