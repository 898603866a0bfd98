"""OpenQASM 3's reference parser, run quietly and in its fast mode."""

from typing import Any

from antlr4 import BailErrorStrategy, CommonTokenStream, InputStream, PredictionMode
from antlr4.error.ErrorListener import ErrorListener
from antlr4.error.Errors import ParseCancellationException
from openqasm3.parser import QASM3ParsingError, QASMNodeVisitor, qasm3Lexer, qasm3Parser

from qassay.errors import InputError


class _Refusal(ErrorListener):  # type: ignore[misc]
    def syntaxError(self, _: Any, symbol: Any, line: int, column: int, cause: str, e: Any) -> None:
        raise InputError(f"{line},0: {cause}")


def parse(text: str) -> Any:
    """Return the syntax tree of `text`. The message of an error starts with its line."""
    # SLL is ten times faster, but may reject what is valid, so LL has the last word.
    for mode in (PredictionMode.SLL, PredictionMode.LL):
        lexer = qasm3Lexer(InputStream(text))
        parser = qasm3Parser(CommonTokenStream(lexer))
        lexer.removeErrorListeners()
        parser.removeErrorListeners()
        lexer.addErrorListener(_Refusal())
        parser._errHandler, parser._interp.predictionMode = BailErrorStrategy(), mode
        try:
            return QASMNodeVisitor().visitProgram(parser.program())
        except ParseCancellationException as error:
            token = error.args[0].offendingToken
        except QASM3ParsingError as error:
            raise InputError(str(error)) from error
    raise InputError(f"{token.line},0: unexpected {token.text!r}")
