"""Small mechanical changes to a Python module of Triton kernels."""

from __future__ import annotations

import ast
import copy
from collections.abc import Iterator
from typing import NamedTuple

_OPERATORS: dict[type[ast.AST], list[type[ast.AST]]] = {
    ast.Add: [ast.Sub],
    ast.Mult: [ast.Add],
    ast.Div: [ast.Mult],
    ast.BitAnd: [ast.BitOr],
    ast.Lt: [ast.LtE, ast.Gt],
    ast.Gt: [ast.GtE],
    ast.NotEq: [ast.Eq],
    ast.Is: [ast.IsNot],
    ast.IsNot: [ast.Is],
}
_FUNCTIONS = {"zeros": "empty", "zeros_like": "empty_like", "atomic_add": "store"}


class Mutant(NamedTuple):
    description: str
    source: str


def _replaced(node: ast.AST, **fields: object) -> ast.AST:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _of_call(node: ast.Call) -> Iterator[ast.AST]:
    if not isinstance(node.func, ast.Attribute):
        return
    name = node.func.attr
    if name in _FUNCTIONS:
        yield _replaced(node, func=_replaced(node.func, attr=_FUNCTIONS[name]))
    if name == "contiguous":
        yield node.func.value
    if name == "cdiv":
        yield ast.BinOp(node.args[0], ast.FloorDiv(), node.args[1])
    if name in ("load", "store", "atomic_add"):
        unmasked = _replaced(node, args=node.args[: 1 if name == "load" else 2], keywords=[])
        if ast.dump(unmasked) != ast.dump(node):
            yield unmasked


def _variants(node: ast.AST) -> Iterator[ast.AST]:
    if isinstance(node, (ast.BinOp, ast.AugAssign)):
        for other in _OPERATORS.get(type(node.op), []):
            yield _replaced(node, op=other())
    if isinstance(node, ast.BinOp) and isinstance(node.op, (ast.Mult, ast.BitAnd)):
        yield node.left
    if isinstance(node, ast.Compare):
        for other in _OPERATORS.get(type(node.ops[0]), []):
            yield _replaced(node, ops=[other()])
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        yield node.operand
    if isinstance(node, ast.Constant) and type(node.value) in (int, float):
        yield ast.Constant(ast.literal_eval(node) + 1)
    if isinstance(node, ast.Call):
        yield from _of_call(node)


class _Swap(ast.NodeTransformer):
    def __init__(self, old: ast.AST, new: ast.AST) -> None:
        self._old, self._new = old, new

    def visit(self, node: ast.AST) -> ast.AST:
        return self._new if node is self._old else self.generic_visit(node)


def mutants_of(source: str) -> list[Mutant]:
    """Each has one change, in the body of a function."""
    mutants = []
    tree = ast.parse(source)
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    inside = {node for each in functions for line in each.body for node in ast.walk(line)}
    for position, node in enumerate(ast.walk(tree)):
        for variant in _variants(node) if node in inside else ():
            fresh = ast.parse(source)
            changed = _Swap(list(ast.walk(fresh))[position], variant).visit(fresh)
            words = f"line {vars(node)['lineno']}: {ast.unparse(node)} -> {ast.unparse(variant)}"
            mutants.append(Mutant(words, ast.unparse(changed)))
    return mutants
