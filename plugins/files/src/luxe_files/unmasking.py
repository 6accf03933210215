"""Putting back the secrets of a file that the model has seen only as masks."""

from luxe_core import Call, ToolError, one_line

from .diffs import LineMatcher


def with_secrets_restored(call: Call, name: str, before: str, after: str) -> str:
    """`after`, with the file's own line for each masked line that it repeats. Any other mask is refused.

    A secret never moves to a line that the model wrote, or to another file.
    """
    secrets = call.app.secrets
    if secrets.mask_text not in after:
        return after
    real, seen, sent = before.split("\n"), secrets.mask_verbatim(before).split("\n"), after.split("\n")
    # Lines are compared without their indentation and ending, which the model may change.
    seen_bare, sent_bare = [line.strip() for line in seen], [line.strip() for line in sent]
    candidates: dict[str, set[str]] = {}
    for real_line, bare in zip(real, seen_bare, strict=True):
        if secrets.mask_text in bare:
            candidates.setdefault(bare, set()).add(real_line.strip())
    in_place = _lines_in_place(seen_bare, sent_bare)
    for index, bare in enumerate(sent_bare):
        if secrets.mask_text not in bare:
            continue
        if index in in_place:
            sent[index] = sent[index].replace(bare, real[in_place[index]].strip())
        elif len(candidates.get(bare, ())) == 1:
            (only,) = candidates[bare]
            sent[index] = sent[index].replace(bare, only)
        elif secrets.stands_for_secret(bare):
            raise ToolError(
                f"{name} was not changed: {secrets.mask_text} stands for a secret that you cannot see, and "
                f"`{one_line(bare)}` would write it in place of the value. Leave such a line as it is, use edit on a "
                "part of it without the mask, or refer to a variable."
            )
    return "\n".join(sent)


def _lines_in_place(old: list[str], new: list[str]) -> dict[int, int]:
    """For each new line that is unchanged and follows the line that it did, its index among the old ones."""
    return {
        block.b + offset: block.a + offset
        for block in LineMatcher(old, new).get_matching_blocks()
        for offset in range(0 if block.a == block.b == 0 else 1, block.size)
    }
