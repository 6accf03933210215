"""A download as text, a part at a time."""

from html_to_markdown import ConversionOptions, PreprocessingOptions, convert
from w3lib.encoding import html_to_unicode

from luxe_core import Call, Session, ToolError, in_thread

from .addresses import web_url
from .download import MAX_BYTES, Download, download

_PART_CHARS = 30_000
_ERROR_CHARS = 2000
_PAGES_KEPT = 4
_BINARY_TYPES = ("application/pdf", "audio/", "video/", "image/png", "image/jpeg", "image/gif", "image/webp")


def _long_pages(session: Session) -> dict[str, str]:
    """Kept so that later parts come from the same text, with no new download."""
    return {}


async def read_page(call: Call, url: str, offset: int) -> str:
    kept = call.session.shared(_long_pages)
    text = kept.pop(url, "")
    if not (offset and text):
        got = await download(call, web_url(url))
        text = call.app.mask(await in_thread(lambda: _as_text(got)))
        if got.status >= 400:
            raise ToolError(f"{got.url} answered HTTP {got.status}.\n{text[:_ERROR_CHARS]}\n{_advice(got.status)}")
    size = min(_PART_CHARS, call.limit - 200)
    if len(text) > size:
        kept[url] = text
        if len(kept) > _PAGES_KEPT:
            del kept[next(iter(kept))]
    if offset and not 0 < offset < len(text):
        raise ToolError(f"offset counts characters from 0, and this page has {len(text)}. Leave it out to start.")
    end = offset + size
    more = f"\n[More follows: fetch with offset={end}, of {len(text)}.]" if end < len(text) else ""
    return text[offset:end] + more


def _advice(status: int) -> str:
    if status in (401, 403):
        return "It needs a sign-in, or keeps programs out. Try another source."
    if status == 429 or status >= 500:
        return "Try again later, or another source."
    return "Check the URL, or fetch a page that links to it."


def _as_text(got: Download) -> str:
    content_type = got.headers.get("content-type", "").lower()
    text = html_to_unicode(content_type, got.body)[1]
    if content_type.startswith(_BINARY_TYPES) or "\0" in text[:8000]:
        raise ToolError(f"{got.url} is not text ({content_type or 'no type given'}). Save it with curl in bash.")
    if "html" in content_type:
        text = _as_markdown(text, str(got.url)) or "The page has no text without its scripts. A screenshot may show it."
    return f"{text}\n[Only the first {MAX_BYTES // 10**6} MB were downloaded.]" if got.cut else text


def _as_markdown(html: str, url: str) -> str:
    options = ConversionOptions(
        base_url=url,
        compact_tables=True,
        exclude_selectors=["nav"],
        extract_metadata=False,
        hidden_content="reachable",
        inline_data_media="alt_text_only",
        preprocessing=PreprocessingOptions(enabled=False),  # it drops a heading that stands in <header>
    )
    return (convert(html, options).content or "").strip()
