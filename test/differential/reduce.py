"""Shrinks a kernel file for as long as it goes on failing in the same way."""

import ast


def blocks(node):
    for child in ast.walk(node):
        for name in ("body", "orelse"):
            if isinstance(getattr(child, name, None), list) and getattr(child, name):
                yield getattr(child, name)


def names_read(node):
    return {child.id for child in ast.walk(node) if isinstance(child, ast.Name) and isinstance(child.ctx, ast.Load)}


def statement_edits(kernel):
    """Each edit is a list, a position in it, and what to put there instead."""
    for block in blocks(kernel):
        for index in reversed(range(len(block))):
            statement = block[index]
            if not isinstance(statement, ast.Pass):
                yield block, index, [ast.Pass()]
            if isinstance(statement, ast.For | ast.While | ast.If):
                yield block, index, statement.body


def expression_edits(kernel):
    for block in blocks(kernel):
        for index in reversed(range(len(block))):
            for text in simpler_statements(block[index]):
                yield block, index, ast.parse(text).body


def simpler_statements(statement):
    """The statement with one keyword argument dropped, or one expression replaced by a part of itself."""
    if isinstance(statement, ast.For | ast.While | ast.If):
        return
    text = ast.unparse(statement)
    for node in ast.walk(statement):
        if isinstance(node, ast.Call):
            for keyword in node.keywords:
                yield text.replace(f", {ast.unparse(keyword)}", "", 1)
            parts = [*node.args, node.func.value] if isinstance(node.func, ast.Attribute) else node.args
        else:
            parts = [node.left, node.right] if isinstance(node, ast.BinOp) else []
        for part in parts:
            if names_read(part) != {"tl"} or isinstance(part, ast.Call | ast.BinOp | ast.Subscript):
                yield text.replace(ast.unparse(node), f"({ast.unparse(part)})", 1)


def tidied(tree):
    """The text without assignments, parameters and functions that nothing reads."""
    tree = ast.parse(ast.unparse(tree))
    kernel, length = tree.body[-1], None
    while length != len(ast.dump(kernel)):
        length, read = len(ast.dump(kernel)), names_read(kernel)
        for block in blocks(kernel):
            block[:] = [line for line in block if is_needed(line, read)] or [ast.Pass()]
    [launch] = [keyword.value for keyword in kernel.decorator_list[0].keywords if keyword.arg == "args"]
    read |= {ast.literal_eval(argument.value) for argument in launch.keywords if argument.arg in read}  # aliases
    kernel.args.args = [parameter for parameter in kernel.args.args if parameter.arg in read]
    launch.keywords = [argument for argument in launch.keywords if argument.arg in read]
    tree.body[:-1] = [item for item in tree.body[:-1] if not isinstance(item, ast.FunctionDef) or item.name in read]
    return ast.unparse(tree) + "\n"


def is_needed(statement, read):
    if isinstance(statement, ast.Assign):
        return statement.targets[0].id in read or "atomic" in ast.unparse(statement)
    return not isinstance(statement, ast.Pass)


def reduce_once(text, edits, still_fails, skipped):
    """The first shorter text that still fails, past the edits to skip, and how many edits came before it."""
    tree = ast.parse(text)
    for position, (block, index, replacement) in enumerate(list(edits(tree.body[-1]))):
        if position < skipped:
            continue
        original = block[:]
        block[index : index + 1] = replacement
        candidate = tidied(tree)
        block[:] = original
        if len(candidate) < len(text) and still_fails(candidate):
            return candidate, position
    return None, 0


def reduce(text, still_fails):
    for edits in (statement_edits, expression_edits, statement_edits):
        shorter, position = text, 0
        while shorter:
            text = shorter
            shorter, position = reduce_once(text, edits, still_fails, position)
    return text
