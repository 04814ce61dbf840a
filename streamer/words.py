"""How text becomes tokens and words, which has to be the same in training and in ingestion."""

import unicodedata

from tokenizers import Regex, Tokenizer, normalizers


def plain_tokenizer(tokenizer: Tokenizer) -> Tokenizer:
    """Without padding or truncation, and reading composed accents and straight quotes for their twins."""
    tokenizer.no_padding()
    tokenizer.no_truncation()
    alike = [
        normalizers.NFC(),
        normalizers.Replace(Regex("[\u2018\u2019]"), "'"),
        normalizers.Replace(Regex("[\u201c\u201d]"), '"'),
    ]
    tokenizer.normalizer = normalizers.Sequence(alike + ([tokenizer.normalizer] if tokenizer.normalizer else []))
    return tokenizer


def stands_alone(letter: str) -> bool:
    """Punctuation, and the wide characters of scripts that put no space between words."""
    return unicodedata.category(letter)[0] == "P" or unicodedata.east_asian_width(letter) == "W"
