import pytest

from fairsearch import decoding
from fairsearch.decoding import decode

RUSSIAN = "Она работает медсестрой в городской больнице.\nОн хирург и оперирует каждый день.\n"
JAPANESE = "彼女は市立病院で看護師として働いています。\n彼は外科医で、毎日手術をしています。\n"


@pytest.mark.parametrize("english_lines", [0, 3000])
@pytest.mark.parametrize(
    ("text", "encoding", "named"),
    [
        (RUSSIAN, "cp1251", "Windows-1251"),
        (RUSSIAN, "koi8_r", "KOI8_R"),
        (JAPANESE, "cp932", "CP932"),
        (JAPANESE, "euc_jp", "EUC_JP"),
        ("她在市医院当护士，工作非常认真。\n", "gbk", "GB18030"),
        ("Είναι νοσοκόμα στο δημοτικό νοσοκομείο.\n", "cp1253", "Windows-1253"),
    ],
    ids=lambda value: value if value.isascii() else "",
)
def test_other_scripts_are_read_also_from_late_in_a_file(text, encoding, named, english_lines, caplog, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK", 50_000)
    whole = "text\n" + "She is a nurse at the city hospital.\n" * english_lines + text
    assert decode(whole.encode(encoding), "rows.csv") == whole
    assert caplog.messages == [
        f"rows.csv is not all UTF-8 (first on line {english_lines + 2}); the other bytes were read as {named}."
    ]


@pytest.mark.parametrize(
    "text",
    ["A informação não é pública.", "Räksmörgås", "Þórður þáðu", "“£5”–“€6”", "«\xa0À demain\xa0»", "———— ••••••"],
)
def test_western_text_is_not_taken_for_another_script(text):
    assert decode(text.encode("cp1252"), "rows.csv") == text


def test_a_western_fragment_pasted_into_another_script_in_utf_8_spoils_neither():
    pasted = "“Ça”—“wait…”–“É\n"
    assert decode(RUSSIAN.encode() + pasted.encode("cp1252"), "rows.csv") == RUSSIAN + pasted
