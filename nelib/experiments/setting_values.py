"""Parsing the numbers and layer widths of `--set KEY=VALUE`. Ambiguous text is refused, never guessed."""

import re

from nelib.core import NelibError

# One separator before three digits is a decimal mark in some locales and a thousands separator in others.
SINGLE_GROUP = re.compile(r"\+?[1-9]\d{0,2}[.,]\d{3}")
# A space or an apostrophe, or a repeated comma or point, can only be a thousands separator.
GROUPED_INTEGER = re.compile(r"\+?[1-9]\d{0,2}(?:([.,])\d{3}(?:\1\d{3})+|(?:[\s'’]\d{3})+)")
DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+(?:[eE][+-]?\d+)?")
# "1,024" and "2,500" may be one width. "64,128" is two, as is any pair with a space after its comma.
ZERO_PADDED_GROUP = re.compile(r"\d[,\s]+0\d\d(?!\d)")
SINGLE_DIGIT_GROUP = re.compile(r"(?<![\d.])\d,\d{3}(?!\d)")
# "2x64" and "64x2" are also common notations for two layers of 64.
LAYER_COUNT_PRODUCT = re.compile(r"[1-7]\s*[x×]\s*\d{2,}|\d{2,}\s*[x×]\s*[1-7]")


def parse_number(name: str, text: str, is_count: bool) -> float | int | str:
    """Return the number in `text`, or `text` itself for the validator of the setting `name` to reject.

    Only where `is_count` is true can a point be a thousands separator: sigma=1.500 is 1.5.
    """
    if GROUPED_INTEGER.fullmatch(text):
        return int(re.sub(r"\D", "", text))
    if SINGLE_GROUP.fullmatch(text) and (is_count or "," in text):
        decimal, grouped = float(text.replace(",", ".")), re.sub(r"\D", "", text)
        raise NelibError(f"{name}={text} could mean {decimal:g} or {grouped}; write one of those")
    if DECIMAL_COMMA.fullmatch(text):
        raise NelibError(
            f"{name}={text} could be a list or have a decimal comma; "
            f"{name} takes one number, with a decimal point, as in {name}={text.replace(',', '.')}"
        )
    try:
        number = float(text)
    except ValueError:
        return text
    return int(number) if number.is_integer() else number


def parse_widths(name: str, text: str) -> tuple[float | int | str, ...]:
    """Return the layer widths in `text`, such as "64,64", "[64, 64]" or "64x64". "none" gives no layer."""
    is_bracketed = text[:1] + text[-1:] in ("()", "[]")
    content = (text[1:-1] if is_bracketed else text).strip().lower()
    if content in ("", "none"):
        return ()
    if ZERO_PADDED_GROUP.search(content) or (SINGLE_DIGIT_GROUP.search(content) and not is_bracketed):
        raise NelibError(
            f"{name}={text} could have a thousands separator or separate layers; write a width without "
            f'a separator, as in {name}=1500, or layers in brackets, as in "{name}=[1,500]"'
        )
    if LAYER_COUNT_PRODUCT.fullmatch(content):
        raise NelibError(
            f"{name}={text} could be two widths, or a width and a layer count; "
            f"list the width of every layer, as in {name}=64,64"
        )
    entries = re.split(r"\s*[,;x×]\s*|\s+", content.removesuffix(",").rstrip())
    if "" in entries:
        raise NelibError(
            f"{name}={text} has no width for layer {entries.index('') + 1}; "
            f"separate the widths with single commas, as in {name}=64,64"
        )
    return tuple(parse_number(name, entry, is_count=True) for entry in entries)
