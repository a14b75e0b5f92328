import regex

from tolka.service.text.rules.language import LanguageRules, Spelling

RULES = LanguageRules(
    "th",
    year_offsets=(543,),
    idioms=regex.compile("ทุ่ม|โมง|ตี ?(?:[1-5]|หนึ่ง|สอง|สาม|สี่|ห้า)"),
    spellings=(Spelling("\u0e33", regex.compile("\u0e4d\u0e32")),),
)
