import pytest

from fairsearch import InputError, decoding
from fairsearch.decoding import decode

POLISH = "Pracuje jako pielęgniarka w szpitalu miejskim w Łodzi.\nOn operuje każdego dnia, często późno.\n"
TURKISH = "Şehir hastanesinde hemşire olarak çalışıyor.\nO bir cerrah ve her gün ameliyat yapıyor.\n"
RUSSIAN = "Она работает медсестрой в городской больнице.\nОн хирург и оперирует каждый день.\n"
JAPANESE = "彼女は市立病院で看護師として働いています。\n彼は外科医で、毎日手術をしています。\n"
ENGLISH = "She is a nurse at the city hospital.\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (POLISH, "cp1250"),
        (POLISH, "iso8859_2"),
        (TURKISH, "cp1254"),
        (RUSSIAN, "cp1251"),
        (RUSSIAN, "koi8_r"),
        (JAPANESE, "cp932"),
        (JAPANESE, "euc_jp"),
        ("她在市医院当护士，工作非常认真。\n", "gbk"),
        ("Είναι νοσοκόμα στο δημοτικό νοσοκομείο.\n", "cp1253"),
        ("A informação não é pública.\n", "cp1252"),
        ("Räksmörgås\n", "cp1252"),
        ("Þórður þáðu\n", "cp1252"),
        (ENGLISH * 3000 + "She said “it’s fine” – and paid £5 at the café.\n", "cp1252"),
    ],
    ids=lambda value: value if value.isascii() else "",
)
def test_an_older_encoding_is_read_and_named(text, encoding, caplog):
    assert decode(content := f"text\n{text}".encode(encoding), "rows.csv") == f"text\n{text}"
    named = caplog.messages[0].removeprefix("rows.csv is not UTF-8, and was read as ").partition(". ")[0]
    assert content.decode(named) == f"text\n{text}"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_unicode_is_read_without_a_word(encoding, caplog):
    text = ENGLISH * 20 + POLISH + JAPANESE
    assert decode(text.replace("\n", "\r\n").encode(encoding), "rows.csv") == text
    assert not caplog.messages


def test_after_a_long_plain_start_the_rest_is_utf_8_or_is_refused(monkeypatch):
    monkeypatch.setattr(decoding, "_EXAMINED", 500)
    text = ENGLISH * 20 + TURKISH
    assert decode(text.encode(), "rows.csv") == text
    with pytest.raises(InputError, match=r"rows\.csv begins as utf-8 text"):
        decode(text.encode("cp1254"), "rows.csv")
