"""Telling text that is plainly not English, from its script and its commonest words. In doubt, it is English."""

import polars as pl

READ = 240  # characters
LEAST_WORDS = 2  # different foreign ones
LEAST_LETTERS = 6  # of another script; faces such as ಠ_ಠ have fewer

_ENGLISH = """the and of that it you with this are have not but they be for what if at or about would there their just
like from can how why who he she we your it's i'm don't will has been because when were than them get think to is my"""
# Words that are also English, slang, names or common abbreviations (die, war, den, con, per, um, eu, mit) are left out.
_FOREIGN = {
    "German": """und ist nicht ich das der ein eine einen einem einer auch auf für sich dass aber wenn oder noch nur wie
        sind bei zu zum zur kann schon sehr wird werden habe haben hab mir mich dir dich wir sie ihr mein meine kein
        keine dann doch nach aus vom mehr gibt hier jetzt immer würde wäre danke bitte nein weil sein alles viel
        vielen gibts geht muss etwas nichts einfach natürlich über können vielleicht genau nie dem es ja mal""",
    "French": """les une est pas je vous nous qui dans mais avec c'est sur ce cette sont très aussi tu il elle ils
        être fait même j'ai ça suis du des ne au aux et leur peut bien parce""",
    "Spanish": """que una pero muy más por para como está esto eso esta este porque también cuando todo todos tiene
        hace nada qué sí tengo están puede gente donde bueno ser se es""",
    "Portuguese": "não uma você muito isso também são já mas foi tem ele ela meu minha vai só pra mesmo ainda então",
    "Italian": """che è sono della anche più perché questo questa gli degli nel nella molto però quello essere
        cosa tutti sempre alla hai""",
    "Dutch": "het een niet ik zijn ook maar voor naar nog geen wel deze heb heeft wordt bij omdat veel zou",
    "Scandinavian": """och att det är inte jag som på för har og ikke jeg til av af så også eller mycket meget
        skal være hvis vad hva hvad när når""",
    "Finnish": "että mutta kuin olen ovat myös niin ei oli tämä mitä vain jos sitä kyllä ihan voi ollut",
    "Polish": "nie się jest że jak już czy tylko przez może bardzo być są tego jeszcze więc dla tak",
    "Czech and Slovak": "jsem není když také jako jsou protože už být aby sme ako",
    "South Slavic": "što nije kao ili samo ima sve biti zato kako još jer koji",
    "Romanian": "și în că să pentru sunt foarte dacă fost acest",
    "Hungarian": "és hogy egy nem csak még már vagy nagyon lehet ezt azt",
    "Turkish": "bir için çok değil daha gibi olarak kadar şey yok bunu zaten böyle",
    "Indonesian": "tidak dengan untuk itu ini saya juga tapi bisa sudah dari kalau karena aja banget yang",
    "Tagalog": "mga ang naman lang yung siya ako kasi talaga dito niya pero",
    "Vietnamese": "không của và là có được những người này một tôi",
}
ENGLISH = sorted(set(_ENGLISH.split()))
FOREIGN = sorted({word for words in _FOREIGN.values() for word in words.split()})
_SPACED = [f" {word} " for word in FOREIGN]
_OTHER_SCRIPT = r"[\p{L}--\p{Latin}--\p{Common}]"
_NOT_PROSE = r"https?://\S+"


def is_english(texts: pl.Series) -> pl.Series:
    """Null for null. One cheap search clears most comments, and only the rest are split into words.

    >>> is_english(pl.Series(["gg ez lmao", "Das ist doch nicht wahr", "que sera sera"])).to_list()
    [True, False, True]
    """
    heads = texts.str.slice(0, READ)
    wide = heads.str.len_bytes() > heads.str.len_chars()
    doubtful = (wide | heads.str.contains_any(_SPACED, ascii_case_insensitive=True)).arg_true()
    english = heads.str.len_bytes() >= 0
    return english.scatter(doubtful, ~_foreign(heads.gather(doubtful))) if len(doubtful) else english


def _foreign(heads: pl.Series) -> pl.Series:
    text = heads.str.to_lowercase().str.replace_all("\u2019", "'", literal=True).str.replace_all(_NOT_PROSE, " ")
    words = text.str.extract_all(r"[\p{L}']+")
    foreign, english = (words.list.filter(pl.element().is_in(known)) for known in (FOREIGN, ENGLISH))
    by_words = (foreign.list.n_unique() >= LEAST_WORDS) & (foreign.list.len() > 2 * english.list.len())
    other = text.str.count_matches(_OTHER_SCRIPT)
    return by_words | ((other >= LEAST_LETTERS) & (other > text.str.count_matches("[a-z]")))
