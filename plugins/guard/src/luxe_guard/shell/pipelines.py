"""Regroups pipelines and redirections as the shell does, which tree-sitter's grammar does not always do."""

from typing import NamedTuple

from attrs import Factory, define
from tree_sitter import Node

# The kinds of node that join statements, in whatever nesting the grammar chose.
CHAINS = {"list", "pipeline", "redirected_statement", "negated_command"}


class Stage(NamedTuple):
    """One statement of a pipeline."""

    statement: Node
    redirections: list[Node]


@define
class Pipeline:
    """Statements joined by `|`."""

    runs_on_failure: bool = False  # it follows `||`
    is_negated: bool = False  # it starts with `!`
    stages: list[Stage] = Factory(list)


def pipelines(chain: Node) -> list[Pipeline]:
    """The pipelines of an `a && b || c` list, in order."""
    found = [Pipeline()]
    pending = [chain]
    while pending:
        part, current = pending.pop(), found[-1]
        if part.type in CHAINS:
            pending += reversed(part.children)
        elif part.type in ("&&", "||"):
            found.append(Pipeline(runs_on_failure=part.type == "||"))
        elif part.type == "!":
            current.is_negated = True
        elif part.type == "file_redirect" and current.stages:
            current.stages[-1].redirections.append(part)
        elif part.is_named and part.type != "comment":
            current.stages.append(Stage(part, []))
    return found


def split_redirection(redirection: Node) -> tuple[list[Node], list[Node]]:
    """A redirection's target, and the command's arguments that the grammar lumps in after it."""
    nodes = redirection.children_by_field_name("destination")
    closes_a_descriptor = any(child.type.endswith("&-") for child in redirection.children)
    if closes_a_descriptor:
        return [], nodes
    end = 1
    while end < len(nodes) and nodes[end].start_byte == nodes[end - 1].end_byte:  # no blank, so the same word
        end += 1
    return nodes[:end], nodes[end:]
