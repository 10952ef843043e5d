"""Compiles a file of Python 2 or 3, keeping its line numbers.

A file is Python 3 if it uses something that only Python 3 has, and Python 2 if it uses something that only Python 2
has. One that does neither follows the script that imports it, and a script that does neither is Python 2, the only
Python that these releases of Paddle ran on.
"""

import ast
import io
import re
import tokenize
import warnings
from dataclasses import dataclass
from functools import cache
from types import CodeType
from typing import Any

from compat.common.errors import ConversionError
from compat.paddle.python2.runtime import ATTRIBUTES, RENAMED_MODULES
from functional.core.files import decode_text

# Only those that mend syntax. The others change meaning or add lines; the runtime supplies what they would rewrite.
_FIXERS = ("except", "exec", "ne", "numliterals", "paren", "print", "raise", "repr", "tuple_params", "unicode")
_OLD_NAMES = frozenset({"basestring", "execfile", "long", "raw_input", "unichr", "unicode", "xrange"})
_OLD_ATTRIBUTES = frozenset({"has_key", "iteritems", "iterkeys", "itervalues", "izip", "maxint", "setdefaultencoding"})
_NEW_SYNTAX = (
    ast.AnnAssign, ast.AsyncFunctionDef, ast.JoinedStr, ast.MatMult, ast.Match, ast.NamedExpr, ast.Nonlocal,
    ast.YieldFrom,
)  # fmt: skip
_NEW_MODULES = frozenset({"compat", "dataclasses", "functional", "jax", "pathlib", "typing", "zoo"})
_NEW_METHOD_NAMES = {"next": "__next__", "__div__": "__truediv__", "__nonzero__": "__bool__"}


@dataclass(frozen=True)
class Dialect:
    """Python ``major``. It is ``guessed`` if nothing says so."""

    major: int = 2
    guessed: bool = True


def compile_source(data: bytes, filename: str, default: Dialect, *, forced: bool = False) -> tuple[CodeType, Dialect]:
    """The file's code and its dialect, which is ``default`` if the file does not show its own or that is ``forced``."""
    text = _decoded(data)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # old code is full of escapes such as "\d"
        try:
            tree, major = _parsed(text, filename)
        except (ValueError, RecursionError, MemoryError) as error:
            raise ConversionError(f"{filename} is not Python source: {error}") from error
        dialect = default if forced or major is None else Dialect(major, guessed=False)
        if dialect.major == 2:
            tree = ast.fix_missing_locations(_Python2(tree, dialect.guessed).visit(tree))
        return compile(tree, filename, "exec", dont_inherit=True), dialect


def _decoded(data: bytes) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(data), _declared_encoding(data)).read()
    except (SyntaxError, UnicodeError, LookupError):
        return decode_text(data)


def _declared_encoding(data: bytes) -> str:
    if b"\0" in data[:100]:
        raise UnicodeError("UTF-16 needs the general decoder")
    return tokenize.detect_encoding(io.BytesIO(data).readline)[0]


def _parsed(text: str, filename: str) -> tuple[ast.Module, int | None]:
    """The syntax tree as Python 3 has it, and the major version that the text shows itself to be."""
    try:
        tree = ast.parse(text, filename)
    except SyntaxError as error:
        return _converted(text, filename, error), 2
    nodes = list(ast.walk(tree))
    if shebang := re.match(r"#!.*python([23])", text):
        major: int | None = int(shebang[1])
    elif any(map(_only_python3, nodes)):
        major = 3
    elif _only_python2(nodes):
        major = 2
    else:
        major = 3 if "print_function" not in _future(tree) and any(map(_prints_as_python3, nodes)) else None
    if major == 2 and "print_function" not in _future(tree) and any(map(_is_print_statement, nodes)):
        return _converted(text, filename, SyntaxError("invalid print statement")), 2
    return tree, major


def _converted(text: str, filename: str, failure: SyntaxError) -> ast.Module:
    from fissix.pgen2.parse import ParseError
    from fissix.pgen2.token import NAME
    from fissix.pgen2.tokenize import TokenError

    text = re.sub(r"(?m)^[ \t]+", lambda indent: indent[0].expandtabs(8), text) if _mixes_tabs(text) else text
    try:
        tree = _refactoring_tool().refactor_string(text + "\n", filename)
    except ParseError as error:
        line = error.context[1][0]
        if line > (failure.lineno or 0):  # it is sound Python 2 for longer than it is sound Python 3
            raise SyntaxError("invalid syntax", (filename, line, 1, (text + "\n\n").split("\n")[line - 1])) from None
        raise failure from None
    except (TokenError, IndentationError):
        raise failure from None
    for leaf in tree.leaves():
        if leaf.type == NAME and leaf.value in ("async", "await"):  # plain names in Python 2
            leaf.value += "_"
    return ast.parse(str(tree), filename)


def _mixes_tabs(text: str) -> bool:
    return bool(re.search(r"(?m)^ *\t", text) and re.search(r"(?m)^\t* ", text))


@cache
def _refactoring_tool() -> Any:
    from fissix.refactor import RefactoringTool

    class Tool(RefactoringTool):  # type: ignore[misc]
        def log_error(self, *details: object, **more: object) -> None:
            raise

    return Tool([f"fissix.fixes.fix_{name}" for name in _FIXERS])


def _future(tree: ast.Module) -> set[str]:
    imports = (node for node in tree.body if isinstance(node, ast.ImportFrom) and node.module == "__future__")
    return {alias.name for node in imports for alias in node.names}


def _imported(node: ast.AST) -> set[str]:
    if isinstance(node, ast.ImportFrom):
        return set() if node.level else {(node.module or "").partition(".")[0]}
    return {alias.name.partition(".")[0] for alias in node.names} if isinstance(node, ast.Import) else set()


def _is_name(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name


def _only_python3(node: ast.AST) -> bool:
    match node:
        case ast.arg(annotation=ast.expr()) | ast.FunctionDef(returns=ast.expr()) | ast.Raise(cause=ast.expr()):
            return True
        case ast.arguments(kwonlyargs=[_, *_]) | ast.Call(func=ast.Name("super"), args=[]):
            return True
        case ast.List(elts) | ast.Tuple(elts):
            return any(isinstance(element, ast.Starred) for element in elts)
        case ast.Dict(keys):
            return None in keys
    return isinstance(node, _NEW_SYNTAX) or bool(_imported(node) & _NEW_MODULES)


def _prints_as_python3(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and _is_name(node.func, "print") and (len(node.args) > 1 or bool(node.keywords))


def _is_print_statement(node: ast.AST) -> bool:
    """Python 3 reads ``print``, ``print >>f, x`` and ``print (x) % y`` without complaint, as other things."""
    match node:
        case ast.Expr(ast.Name("print")) | ast.BinOp(left=ast.Name("print") | ast.Call(func=ast.Name("print"))):
            return True
    return False


def _only_python2(nodes: list[ast.AST]) -> bool:
    names = [node for node in nodes if isinstance(node, ast.Name)]
    bound = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    bound |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    bound |= {node.asname or node.name for node in nodes if isinstance(node, ast.alias)}
    old_attributes = (
        node.attr in _OLD_ATTRIBUTES and not _is_name(node.value, "six")
        for node in nodes
        if isinstance(node, ast.Attribute)
    )
    return (
        any(name.id in _OLD_NAMES - bound for name in names)
        or any(old_attributes)
        or any(_is_print_statement(node) or _imported(node) & RENAMED_MODULES.keys() for node in nodes)
    )


class _Python2(ast.NodeTransformer):
    """Routes division, and the attributes that have changed, through the runtime."""

    def __init__(self, tree: ast.Module, guessed: bool) -> None:
        self.floors, self.guessed = "division" not in _future(tree), guessed

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if not (self.floors and isinstance(node.op, ast.Div)):
            return node
        return _call("__divide__", node, node.left, node.right, ast.Constant(self.guessed))

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        self.generic_visit(node)
        if not (self.floors and isinstance(node.op, ast.Div)):
            return node
        steps: list[ast.stmt] = []
        parts = {field: value for field, value in ast.iter_fields(node.target) if field != "ctx"}
        for field in ("value", "slice"):  # the target's own parts are evaluated once
            if field in parts:
                steps.append(ast.Assign([ast.Name(f"__{field}__", ast.Store())], parts[field]))
                parts[field] = ast.Name(f"__{field}__", ast.Load())
        old, new = (type(node.target)(**parts, ctx=context) for context in (ast.Load(), ast.Store()))
        quotient = _call("__divide__", node, old, node.value, ast.Constant(self.guessed), ast.Constant(True))
        return [ast.copy_location(step, node) for step in (*steps, ast.Assign([new], quotient))]

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        if node.attr not in ATTRIBUTES or not isinstance(node.ctx, ast.Load):
            return node
        return _call("__attribute__", node, node.value, ast.Constant(node.attr))

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        self.generic_visit(node)
        methods = {item.name for item in node.body if isinstance(item, ast.FunctionDef)}
        for old, new in _NEW_METHOD_NAMES.items():
            if old in methods and new not in methods:
                node.body.append(ast.Assign([ast.Name(new, ast.Store())], ast.Name(old, ast.Load())))
        return node


def _call(function: str, place: ast.AST, *arguments: ast.expr) -> ast.Call:
    return ast.copy_location(ast.Call(ast.Name(function, ast.Load()), list(arguments), []), place)
