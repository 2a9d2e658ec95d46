"""Def-use analysis: the variables that a statement binds, mutates and reads."""

import ast
from collections.abc import Collection
from dataclasses import dataclass, field

DEFINITION_TYPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
IMPORT_TYPES = (ast.Import, ast.ImportFrom)
MUTATING_METHODS = {"add", "append", "clear", "extend", "fill", "insert", "pop", "register"}
MUTATING_METHODS |= {"remove", "reverse", "setdefault", "sort", "update"}
# Attributes and functions that use only the size of an array.
SIZE_QUERIES = {"shape", "size", "ndim", "dtype", "len", "ones_like", "zeros_like", "empty_like"}


@dataclass
class NameEffects:
    """A variable is a plain name or, inside a method, an attribute such as "self.mean"."""

    binds: set[str] = field(default_factory=set)
    mutates: set[str] = field(default_factory=set)
    reads: set[str] = field(default_factory=set)
    value_reads: set[str] = field(default_factory=set)  # not merely called, or asked for a size
    deferred_reads: set[str] = field(default_factory=set)  # by the functions that it defines
    references: set[str] = field(default_factory=set)  # used other than by a call, now or later
    called_names: set[str] = field(default_factory=set)  # "svd" for np.linalg.svd(X)
    declared_names: set[str] = field(default_factory=set)  # by `global` or `nonlocal`

    @property
    def writes(self) -> set[str]:
        return self.binds | self.mutates


def analyze_names(
    *nodes: ast.AST, self_names: Collection[str] = (), skipped_functions: Collection[str] = ()
) -> NameEffects:
    """`self_names` denote the instance. The bodies of `skipped_functions` are not analyzed."""
    analyzer = _NameAnalyzer(self_names, skipped_functions)
    for node in nodes:
        analyzer.analyze(node)
    return analyzer.effects


def analyze_function(
    function: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda, self_names: Collection[str] = ()
) -> NameEffects:
    """Return the effects of calling `function`, without those on its local variables."""
    body = function.body if isinstance(function.body, list) else [function.body]
    effects = analyze_names(*body, self_names=self_names)
    local_names = {name for name in effects.binds if "." not in name} - effects.declared_names
    local_names |= {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
    return NameEffects(
        binds=effects.binds - local_names,
        mutates=effects.mutates - local_names,
        reads=(effects.reads | effects.deferred_reads) - local_names,
        value_reads=effects.value_reads - local_names,
        references=(effects.references | effects.writes) - local_names,
        called_names=effects.called_names,
    )


def get_variable(node: ast.AST, self_names: Collection[str] = ()) -> str:
    """Return the variable at the root of an expression such as `self.mean[0]`, or ""."""
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(ast.Name(owner), name) if owner in self_names:
            return f"self.{name}"
        case ast.Attribute(ast.Call(ast.Name("super")), name) if self_names:
            return f"self.{name}"
        case ast.Attribute(owner_node) | ast.Subscript(owner_node):
            return get_variable(owner_node, self_names)
    return ""


class _NameAnalyzer:
    def __init__(self, self_names: Collection[str], skipped_functions: Collection[str]) -> None:
        self.effects = NameEffects()
        self._self_names, self._skipped_functions = self_names, skipped_functions

    def analyze(self, node: ast.AST, uses_value: bool = True) -> None:
        match node:
            case ast.Constant() | ast.expr_context() | ast.operator():
                pass
            case ast.Name() | ast.Attribute() | ast.Subscript():
                self._analyze_access(node, uses_value)
            case ast.Call():
                self._analyze_call(node, uses_value)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda():
                self._analyze_function_definition(node)
            case ast.ClassDef():
                outer_binds = self.effects.binds | {node.name}
                self._analyze_children(node, uses_value)
                self.effects.binds = outer_binds
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                targets = analyze_names(*(loop.target for loop in node.generators)).binds
                new_targets = targets - self.effects.binds
                self._analyze_children(node, uses_value)
                self.effects.binds -= new_targets
            case _:
                self._record_bindings(node)
                self._analyze_children(node, uses_value)

    def _analyze_children(self, node: ast.AST, uses_value: bool) -> None:
        for child in ast.iter_child_nodes(node):
            self.analyze(child, uses_value)

    def _record_bindings(self, node: ast.AST) -> None:
        match node:
            case ast.alias(name, alias):
                self.effects.binds.add(alias or name.partition(".")[0])
            case ast.MatchAs(name=str(name)) | ast.MatchStar(str(name)):
                self.effects.binds.add(name)
            case ast.MatchMapping(rest=str(name)) | ast.ExceptHandler(name=str(name)):
                self.effects.binds.add(name)
            case ast.Global(names) | ast.Nonlocal(names):
                self.effects.declared_names.update(names)
            case ast.AugAssign(target):
                self._record_read(get_variable(target, self._self_names), uses_value=True)

    def _analyze_access(
        self, node: ast.Name | ast.Attribute | ast.Subscript, uses_value: bool
    ) -> None:
        variable = get_variable(node, self._self_names)
        is_variable = isinstance(node, ast.Name) or (
            isinstance(node, ast.Attribute)
            and variable != get_variable(node.value, self._self_names)
        )
        if isinstance(node.ctx, ast.Store):
            (self.effects.binds if is_variable else self.effects.mutates).add(variable)
        elif is_variable:
            self._record_read(variable, uses_value)
        if not is_variable:
            self._analyze_children(
                node, uses_value and getattr(node, "attr", "") not in SIZE_QUERIES
            )

    def _record_read(self, variable: str, uses_value: bool) -> None:
        self.effects.reads.add(variable)
        self.effects.references.add(variable)
        if uses_value:
            self.effects.value_reads.add(variable)

    def _analyze_call(self, node: ast.Call, uses_value: bool) -> None:
        name = getattr(node.func, "id", None) or getattr(node.func, "attr", "")
        self.effects.called_names.add(name)
        if isinstance(node.func, ast.Name):
            self.effects.reads.add(name)
        else:
            self.analyze(node.func, uses_value)
        if name == "setattr" and node.args:
            self.effects.mutates.add(get_variable(node.args[0], self._self_names))
        elif name in MUTATING_METHODS and isinstance(node.func, ast.Attribute):
            owner = get_variable(node.func.value, self._self_names)
            if owner not in ("np", "numpy"):  # np.sort and np.add return new arrays
                self.effects.mutates.add(owner)
        for argument in [*node.args, *node.keywords]:
            self.analyze(argument, uses_value and name not in SIZE_QUERIES)

    def _analyze_function_definition(
        self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    ) -> None:
        if not isinstance(node, ast.Lambda):
            self.effects.binds.add(node.name)
            if node.name in self._skipped_functions:
                return
            for decorator in node.decorator_list:
                self.analyze(decorator)
        self.analyze(node.args)
        called = analyze_function(node, self._self_names)
        self.effects.deferred_reads |= called.reads
        self.effects.value_reads |= called.value_reads
        self.effects.references |= called.references
        self.effects.called_names |= called.called_names
