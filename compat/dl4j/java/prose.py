"""Finds the prose between pasted snippets, which the parser would otherwise absorb into the code after it."""

import re

_TOKEN = re.compile(r'/\*|\*/|//|"(?:\\.|[^"\\])*"|\'(?:\\.[0-9a-fA-F]*|[^\'\\])\'|\S')
_CODE = re.compile(
    r"""[@{}]|/[/*]|\.[a-z]
    |(if|for|while|switch|try|catch|synchronized)\s*\(|(else|do|try|finally)\s*($|\{|if\b)|(new|return)\s+[\w.]+\s*[(\[]
    |(public|private|protected|static|final|abstract|void|class|interface|enum)\b(?!.*[.:]$)
    |[\w$]+(\.[\w$]+)*\(|[a-z][\w$]*\.[a-zA-Z]
    |([\w$.]+(<.*>)?(\[\])*\s+)?[\w$]+(\[.*\])?\s*[-+*/]?=
    |[\w$.]+(<.*>)?(\[\])*\s+[\w$]+\(
    |.*[;{]\s*(/[/*].*)?$""",
    re.VERBOSE | re.ASCII,
)
_CONTINUATION = re.compile(r"\.[a-z]|=(?!=)|\{|(throws|extends|implements)\b")
_BRACKETS = {"(": 1, "{": 1, ")": -1, "}": -1}


def without_prose(text: str) -> str:
    """``text`` with the lines between declarations and statements blanked. Lines within one are never dropped."""
    lines = text.split("\n")
    filled = [index for index, line in enumerate(lines) if line.strip()]
    depth, last, in_comment, last_line = 0, ";", False, 0
    for index, following in zip(filled, [*filled[1:], None], strict=False):
        line = lines[index].strip()
        continued = following is not None and _CONTINUATION.match(lines[following].strip())
        is_prose = last in ";}" and not continued and not _CODE.match(line[:1000])
        if depth == 0 and not in_comment and (is_prose or line.startswith("```")):
            lines[index] = ""
            continue
        for token in _TOKEN.findall(line):
            if in_comment or token == "/*":
                in_comment = token != "*/"
            elif token == "//":
                break
            else:
                depth, last, last_line = max(0, depth + _BRACKETS.get(token, 0)), token, index
    if depth == 0 and last == ")":  # a lone expression
        lines[last_line + 1 : last_line + 2] = [";" + "".join(lines[last_line + 1 : last_line + 2])]
    return "\n".join(lines)
