import json
import unicodedata
from collections import Counter
from itertools import product

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer

import textsim
from tests.corpora import ROOT
from tests.oracle import plain_terms
from textsim.settings import Settings
from textsim.text import languages
from textsim.text.decoding import decode
from textsim.text.interning import intern_strings
from textsim.text.rules import TextRules
from textsim.text.spelling import compose


def terms(text, **options):
    rules = TextRules.of(Settings.of(options))
    return rules.terms(rules.words(pa.array(["before", text, "after"]))).to_lists()[1]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The Hello, world_wide 42 x", "hello world wide 42 x"),
        ("o’clock 'quoted' rock'n'roll dogs' x''y", "o'clock quoted rock'n'roll dogs x y"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("caf\u00e9 cafe\u0301 CAFÉ", "café café café"),
        ("Straße ﬁne ＡＢＣ ΟΔΟΣ", "strasse fine abc οδοσ"),
        ("hy\u00adphen", "hyphen"),
        ("born[12] 1879[citation needed] [x]", "born 1879 x"),
        ("Einstein (/ˈaɪnstaɪn/; German)", "einstein german"),
        ("Curie /ˈkjʊri, kjʊˈriː/ physicist", "curie physicist"),
        ("cats/dogs/birds x.org/path/ /usr/bin/", "cats dogs birds x.org/path usr bin"),
        ("qiymət/dəyər/ölçü", "qiymət dəyər ölçü"),
        ("我喜欢 猫 iPhone手机", "我喜 喜欢 猫 iphone 手机"),
        ("コーヒー ｶﾞｽ", "コー ーヒ ヒー ガス"),
        ("ภาษา", "ภา าษ ษา"),
        ("한국어 문법", "한국어 문법"),
        ("Curie's lab, the dogs' bowl, it's", "curie lab dogs bowl"),
        ("O‘Neil O´Neil O`Neil OʼNeil O′Neil O＇Neil", "o'neil " * 6),
        ("O´Neil Zorvex™ cafe\u0301", "o'neil zorvex café"),
        ("2.5, 5,000,000. v1.2.3 1. 2 end.Next", "2.5 5,000,000 v1.2.3 1 2 end next"),
        ("it can and will, just now, the U.S.", "u s"),
        ("٢٫٥ ۱۲ १२ 2½ H₂O", "2.5 12 12 2 1 2 h2o"),
        ("Acme®x Acme℠ №5 ice¹² ice①", "acme x acme 5 ice ice 1"),
        ("(HTTPS://X.org/a_b?c=1&copy=2#e).", "https://x.org/a_b?c=1&copy=2#e"),
        ("git+ssh://host/repo see:x", "git ssh://host/repo see x"),
        ("www.x.de, bbc.co.uk x.de/a1 x.com:80/a", "www.x.de bbc.co.uk x.de/a1 x.com:80/a"),
        ("Amazon.com's file.txt", "amazon.com file txt"),
        ("<ann.lee+x@mail.example.de>, pkg@1.2 @bob", "ann.lee+x@mail.example.de pkg 1.2 bob"),
        ("见https://x.org/a了解", "见 https://x.org/a 了解"),
        ("\x1b[1;31mERROR\x1b[0m di\x1b[m\x1b[Ksk\x1b(B", "error disk"),
        (r"\033[32mok\u001b[0m #033[1mgo ^[[0m [5m]", "ok go 5m"),
        ("Во́лга Ё́ж сѐло й ї ѓ", "волга еж село й ї ѓ"),
        ("Ἀθῆναι ΐ προϊόν", "αθηναι ι προιον"),
        ('צה"ל צה״ל ג׳ון', 'צה"ל צה"ל ג\'ון'),
        ("İzmir i\u0307zmir I\u0307zmir", "izmir " * 3),
        ("col·lecció x·y", "collecció x y"),
        ("x" * 300, f"{'x' * 255} {'x' * 45}"),
        ("", ""),
    ],
)
def test_terms(text, expected):
    assert terms(text) == expected.split()


@pytest.mark.parametrize(
    ("texts", "options", "score"),
    [
        (["Hello World", "Hello Code World"], {}, 0.816496580928),
        (["Hello World", "Hello Code"], {}, 0.5),
        (["Hello World", "Code World Hello Code"], {}, 0.577350269190),
        (["我喜欢机器学习", "机器学习很有趣"], {"stop_words": "none"}, 0.5),
        (["كَتَبَ أحمد", "كتـب احمد"], {}, 1),
        (["في المكتبة", "إلى مكتبة"], {"language": "ar", "stem": True}, 1),
        (["İSTANBUL IŞIK", "istanbul ışık"], {"language": "tr"}, 1),
        (["test", "testing"], {"stem": True}, 1),
        (["test", "testing"], {}, 0),
        (["Łódź café", "lodz cafe"], {"strip_accents": True}, 1),
        (["the of", ""], {}, 0),
        (["Curie's laboratory", "the laboratory of Curie"], {}, 1),
        (["O‘Neil won´t sail", "O'Neil won't sail"], {}, 1),
        (
            [
                "L'usine d'aluminium et l'aéroport d'Orléans",
                "Une usine, un aluminium, un aéroport à Orléans",
            ],
            {"language": "fr"},
            1,
        ),
        (
            ["C'est qu'il n'a d'un chat", "C'est qu'il n'a d'un moteur"],
            {"language": "fr", "stem": True},
            0,
        ),
        (["Во́лга впада́ет в мо́ре", "Волга впадает в море"], {"language": "ru"}, 1),
        (["Ёлка ещё зелёная", "Елка еще зеленая"], {"language": "ru"}, 1),
        (
            ["мой йод чай", "мои иод чаи"],
            {"language": "ru", "strip_accents": True, "stop_words": "none"},
            0,
        ),
        (["کتاب تاریخ ایران کوچک", "كتاب تاريخ ايران كوچك"], {"language": "fa"}, 1),
        (["کتاب تاریخ ایران کوچک", "كتاب تاريخ ايران كوچك"], {}, 1),
        (["کتاب‌ها", "كتاب"], {"language": "fa", "stem": True}, 1),
        (["مدرسة مستشفى", "مدرسه مستشفي"], {"language": "ar"}, 1),
        (["שָׁלוֹם עוֹלָם", "שלום עולם"], {}, 1),
        (["ΕΘΝΙΚΗ ΤΡΑΠΕΖΑ ΕΛΛΑΔΟΣ", "Εθνική Τράπεζα Ελλάδος"], {"language": "el"}, 1),
        (["άνθρωπος", "ΑΝΘΡΩΠΟΙ"], {"language": "el", "stem": True}, 1),
        (["İstanbul İzmir", "Istanbul izmir"], {}, 1),
        (["ştiinţă", "știință"], {"language": "ro"}, 1),
        (
            [
                "Η γάτα και ο σκύλος είναι στο σπίτι της γιαγιάς με το παιδί",
                "Η τράπεζα και ο υπουργός είναι στο συνέδριο της αγοράς με το κόμμα",
            ],
            {"language": "el"},
            0,
        ),
        (["我们的猫和他们的狗是一个家", "我们的税和他们的法是一个题"], {"language": "zh"}, 0),
        (["Zorvex™ Brightline™ kettle", "Zorvex Brightline kettle"], {}, 1),
        (["glacier¹ retreat² measured³", "glacier retreat measured"], {}, 1),
        (["dose 2.5 mg", "dose 5.2 mg"], {}, 0.666666666667),
        (["5,000,000 sheep", "2,000,000 euros"], {}, 0),
        (["Tulips https://www.example.com/a1", "Gearbox https://www.example.com/b2"], {}, 0),
        (["Tulips ann@example.com", "Gearbox bob@example.com"], {}, 0),
        (["Page not found", "Page not found"], {"ngrams": "5", "stop_words": "none"}, 1),
        (["Page not found", "Page not here"], {"ngrams": "5", "stop_words": "none"}, 0),
        (["", "the"], {"ngrams": "2-3"}, 0),
    ],
)
def test_scores(texts, options, score):
    assert textsim.compare(texts, **options).score == score


@settings(max_examples=300, derandomize=True)
@given(st.text("absI the'’[]1.,_ -\néÉßİﬁ½Ωж\0", max_size=30))
def test_terms_equal_a_plain_implementation(text):
    assert terms(text) == plain_terms(text)


@settings(max_examples=300, derandomize=True)
@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="[/"), max_size=12))
def test_any_text_has_the_terms_of_its_normal_forms(text):
    assert terms(text) == terms(unicodedata.normalize("NFD", text))
    assert terms(text) == terms(unicodedata.normalize("NFC", text))


@pytest.mark.parametrize(
    "letters",
    [
        "اوب\u064e\u0651\u0653\u0654\u0670",
        "नडक\u093c\u094d\u093f\u0951",
        "ক\u09c7\u09be\u09d7\u09cd",
        "ผ\u0e39\u0e49\u0e33\u0e3a",
        "かｶな\u3099\uff9e\u0323",
        "ཀ\u0f71\u0f72\u0f73\u0f74",
    ],
    ids=["Arabic", "Hindi", "Bengali", "Thai", "kana", "Tibetan"],
)
def test_marks_in_any_order_give_the_terms_of_the_composed_text(letters):
    texts = ["".join(some) for some in product(letters, repeat=4)]
    rules = TextRules.of(Settings(stop_words="none"))
    found, expected = (
        rules.words(pa.array(own)).to_lists() for own in (texts, list(map(compose, texts)))
    )
    assert found == expected


@settings(derandomize=True)
@given(st.lists(st.text("ab\0é", max_size=20)))
def test_different_strings_never_share_a_number(strings):
    numbers, distinct = intern_strings(pa.array(strings, pa.string()))
    assert distinct.to_pylist() == list(dict.fromkeys(strings))
    assert distinct.take(numbers).to_pylist() == strings


def test_strings_that_differ_in_one_byte_or_in_length_stay_apart():
    strings = [
        "a" * at + end
        for size in range(40)
        for at in range(size)
        for end in ("b" + "a" * (size - at), "\0")
    ]
    numbers, distinct = intern_strings(pa.array(strings * 2))
    assert distinct.to_pylist() == list(dict.fromkeys(strings))
    assert distinct.take(numbers).to_pylist() == strings * 2


@settings(derandomize=True)
@given(st.lists(st.text("ab1é  .,'@:/(中", max_size=50), min_size=1, max_size=12))
def test_a_text_has_the_same_words_among_others(texts):
    """A short text alone is read byte by byte, and a longer run of them in wide steps."""
    rules = TextRules.of(Settings(stop_words="none"))
    alone = [rules.words(pa.array([text])).to_lists()[0] for text in texts]
    assert rules.words(pa.array(texts * 3)).to_lists() == alone * 3


def test_a_vocabulary_may_outgrow_its_first_table():
    assert len(set(terms(" ".join(f"word{n}x" for n in range(300_000))))) == 300_000


@pytest.mark.parametrize(
    ("analyzer", "sizes"), [("word", (1, 3)), ("word", (2, 2)), ("char", (3, 3)), ("char", (4, 6))]
)
def test_ngrams_equal_those_of_scikit_learn(analyzer, sizes):
    text = "the quick x naïve fox of the quick x"
    theirs = CountVectorizer(
        analyzer=analyzer.replace("char", "char_wb"),
        ngram_range=sizes,
        token_pattern=r"\w+" if analyzer == "word" else None,
    )
    assert Counter(terms(text, analyzer=analyzer, ngrams=sizes, stop_words="none")) == Counter(
        theirs.build_analyzer()(text)
    )


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("fr", "Jusqu’à l'île, aujourd'hui", "île aujourd'hui"),
        ("it", "dell'arte un'isola quest'anno", "arte isola anno"),
        ("ca", "l'aigua d'Osona porta'l", "aigua osona porta"),
        ("ga", "d'fhág m'athair", "fhág athair"),
        ("el", "απ'το σ'αγαπώ", "αγαπω"),
        ("pt", "copo d'água", "copo água"),
        ("tr", "İstanbul'da Türkiye'nin", "istanbul türkiye"),
        ("nl", "auto's z'n", "auto"),
        ("pl", "Kennedy'ego", "kennedy"),
        ("tl", "siya'y bahay", "bahay"),
        ("fi", "EU:n USA:ssa", "eu usa"),
        ("uk", "м’ясо пʼять", "м'ясо п'ять"),
        ("none", "Curie's l'île", "curie's l'île"),
        ("English, de", "the Katze und dog", "katze dog"),
        ("en,tr", "It won't IŞIK ışık için", "işik işik"),
    ],
)
def test_each_language_has_its_own_rules(language, text, expected):
    assert terms(text, language=language) == expected.split()


def test_several_languages_are_each_stemmed_and_links_are_not():
    text = "running Häuser книгами 猫 x.org/cats"
    for language in "en,de,ru,zh", "zh,ru,de,en":
        found = terms(text, language=language, stem=True)
        assert found == ["run", "haus", "книг", "猫", "x.org/cats"]


def test_a_language_without_a_stemmer_is_no_error_unless_it_was_asked_for():
    rules = TextRules.of(Settings(stem=True), "bg")
    assert rules.words(pa.array(["книгами servers"])).to_lists() == [["книгами", "server"]]


def test_a_new_snowball_changes_only_rules_that_stem(monkeypatch):
    before = [TextRules.of(Settings(stem=stem)) for stem in (False, True)]
    monkeypatch.setattr("Stemmer.version", lambda: "99")
    assert [TextRules.of(Settings(stem=old.stem)) == old for old in before] == [True, False]


def test_rules_are_stored_whole_and_earlier_ones_load():
    rules = TextRules.of(Settings(markup="none"), "en,de")
    assert TextRules.from_json(json.loads(json.dumps(rules.to_json()))) == rules
    files = list(ROOT.glob("tests/stored/format-[12]/runs/night-1/text_rules.json"))
    versions = [TextRules.from_json(json.loads(file.read_text())).version for file in files]
    assert [version[:2] for version in versions] == ["1,", "1,"]
    assert rules.version not in versions


def test_analyzers():
    assert terms("r2d2 don't o'clock", analyzer="letters") == ["r", "o", "clock"]
    assert terms("the", analyzer="char") == [" th", "the", "he "]


def test_stripping_accents_keeps_vowel_signs():
    assert terms("हिन्दी が", strip_accents=True) == ["हिन्दी", "が"]


def test_synonyms(tmp_path):
    file = tmp_path / "synonyms.txt"
    file.write_text(
        "# rules\n\nCar, automobile\nautomobile, auto\n"
        "the big apple, NYC => new york\nbig cat => lion\n"
    )
    found = terms("auto in The Big Apple nyc big dog big cat big", synonyms=file)
    assert found == ["car", "new", "york", "new", "york", "big", "dog", "lion", "big"]
    file.write_text("car, auto\nsofa; couch\n")
    with pytest.raises(textsim.UsageError, match="line 2"):
        terms("x", synonyms=file)


def test_a_file_of_stop_words_replaces_the_list(tmp_path):
    file = tmp_path / "stop.txt"
    file.write_bytes("# mine\r\nCafé \r\n\r\nfox | a comment\r\n".encode("utf-16"))
    assert terms("the café fox comment", stop_words=file) == ["the", "comment"]


def test_over_thirty_languages_have_stop_words_and_as_many_a_stemmer():
    listed = [code for code in languages.NAMES if TextRules.of(Settings(language=code)).stop_words]
    assert len(listed) >= 30
    assert terms("die Häuser und für", language="German", stem=True) == ["haus"]
    with pytest.raises(textsim.UsageError, match="no stemmer for 'ja'") as refusal:
        terms("x", language="ja", stem=True)
    assert str(refusal.value).count(",") >= 30


def test_an_unknown_language_is_an_error_unless_a_dump_has_it():
    with pytest.raises(textsim.UsageError, match=r"Known: ar, arz, .*, zh"):
        terms("x", language="xx")
    assert TextRules.of(Settings(), "xx").stop_words == ()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["café", "Price £5 – “naïve” o’clock", "Müller größer " * 3])
def test_decoding(text, encoding):
    assert decode(text.encode(encoding), None) == text
