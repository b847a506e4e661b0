"""The core as the STM32 computes it: every constant and every result rounded to a 32-bit float."""

import ast
import builtins
from array import array
from functools import cache
from pathlib import Path
from types import ModuleType

import rodsense_core

_CELL = array("f", [0])


def single(value):
    if type(value) is not float:
        return value
    _CELL[0] = value
    return _CELL[0]


class _Rounding(ast.NodeTransformer):
    @staticmethod
    def _rounded(node):
        return ast.Call(ast.Name("single", ast.Load()), [node], [])

    def visit_Constant(self, node):
        return ast.Constant(single(node.value))

    def visit_BinOp(self, node):
        return self._rounded(self.generic_visit(node))

    def visit_AugAssign(self, node):
        before = ast.parse(ast.unparse(node.target), mode="eval").body
        return ast.Assign([node.target], self.visit(ast.BinOp(before, node.op, node.value)))


def _sum(values):
    total = 0
    for value in values:
        total = single(total + value)
    return total


def _import(name, scope=None, local_scope=None, names=(), level=0):
    package, _, module = name.partition(".")
    if package != "rodsense_core":
        return __import__(name, scope, local_scope, names, level)
    if module:
        return core_module(module)
    holder = ModuleType(name)
    vars(holder).update({each: core_module(each) for each in names})
    return holder


@cache
def core_module(name):
    path = Path(rodsense_core.__file__).with_name(f"{name}.py")
    tree = ast.parse(path.read_text(encoding="utf-8"))
    if name not in ("kernel", "native"):  # integers only
        tree = ast.fix_missing_locations(_Rounding().visit(tree))
    module = ModuleType(name)
    module.__builtins__ = vars(builtins) | {"__import__": _import, "single": single, "sum": _sum}
    exec(compile(tree, path, "exec"), vars(module))
    return module
