"""What a mark in the column `checked` means. Every file that has this column is read by `is_checked`."""

import unicodedata
from functools import lru_cache

from fieldmark.core.errors import InputError

_ASSENT = (
    # Ticks, and the numbers that programs write for them.
    "x, xx, v, +, 1, 1.0, 1,0, t, [x], ✓, ✔, √, ☑, ☒, ✅, 🗸, 👍, ○, 〇, ◯, ⭕, "
    "y, yes, yep, yeah, ok, okay, o.k, true, checked, check, correct, corrected, fixed, right, good, done, sure, "
    "agree, agreed, accept, accepted, approved, confirm, confirmed, verified, validated, reviewed, "
    # Yes, in other languages.
    "j, ja, o, oui, s, sí, sim, tak, ano, igen, da, jah, taip, kyllä, evet, ya, iya, ndiyo, có, да, так, ναι, כן, نعم, "
    "بله, हाँ, हां, ใช่, はい, 是, 是的, 对, 對, 예, 네, "
    # A ticked box, as spreadsheets write it in their own language.
    "wahr, vrai, verdadero, verdadeiro, vero, waar, sant, sann, sand, tosi, prawda, pravda, igaz, doğru, adevărat, "
    "истина, істина, αληθές, "
    # Correct, checked or confirmed.
    "richtig, korrekt, korrigiert, geprüft, bestätigt, stimmt, vérifié, validé, confirmé, corrigé, correcto, correto, "
    "corretto, verificado, verificato, revisado, confirmado, confermato, corregido, goed, juist, klopt, gecontroleerd, "
    "верно, проверено, 正确, 正確, 确认, 確認, 確認済み, 확인"
)
_NO_ASSENT = (
    "0, 0.0, 0,0, f, [ ], [], ✗, ✘, ×, ❌, ☐, 👎, na, n/a, #n/a, nan, none, null, "
    "n, no, not, false, wrong, incorrect, bad, reject, rejected, skip, skipped, unchecked, not checked, not ok, "
    "unverified, todo, to do, to-do, to check, recheck, tbc, tbd, later, pending, not yet, "
    "maybe, perhaps, probably, unsure, not sure, uncertain, unclear, unknown, doubt, doubtful, "
    # No, in other languages.
    "nein, non, não, nee, nej, nei, nie, ne, nem, nu, ei, hayır, hayir, tidak, hapana, không, нет, ні, не, όχι, לא, "
    "لا, نه, नहीं, ไม่, いいえ, 否, 不, 不是, 아니요, 아니오, "
    # An empty box, as spreadsheets write it.
    "falsch, faux, falso, onwaar, falskt, falsk, usann, epätosi, fałsz, nepravda, hamis, yanlış, yanliş, fals, ложь, "
    "хибність, ψευδές, "
    # Wrong or doubtful.
    "unsicher, unklar, vielleicht, offen, incertain, peut-être, à vérifier, incorrecto, dudoso, quizás, pendiente, "
    "errado, talvez, sbagliato, forse, fout, misschien"
)
_DASHES = "-‐‑‒–—−_ "


def _plain(word: str) -> str:
    """Without case, accents, the selectors that colour an emoji, or a closing full stop."""
    letters = (
        letter for letter in unicodedata.normalize("NFKD", word.casefold()) if unicodedata.category(letter) != "Mn"
    )
    return " ".join("".join(letters).split()).rstrip(".!。")


_MEANINGS = {
    _plain(word): agrees for agrees, words in ((True, _ASSENT), (False, _NO_ASSENT)) for word in words.split(", ")
}


@lru_cache(maxsize=256)  # a column holds few different marks, and is read many times
def agreement(mark: str) -> bool | None:
    """True for a word of assent; False for nothing, or a word of doubt or refusal; None for any other."""
    word = _plain(mark)
    if "?" in word or not word.strip(_DASHES):
        return False
    return _MEANINGS.get(word)


def is_checked(cell: object, where: object = "A row") -> bool:
    """Whether a person vouches for the row's label. `where` names the row, should its mark say neither yes nor no."""
    mark = "" if cell is None else str(cell)
    agrees = agreement(mark)
    if agrees is None:
        raise InputError(
            f"{where}: the column 'checked' holds {mark!r}, which does not say whether the label is right. Write yes "
            "or no there, and keep names, dates and notes in a column of their own."
        )
    return agrees
