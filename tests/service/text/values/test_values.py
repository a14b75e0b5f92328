"""Pairs that are model-written. The marked expression is the one that did not keep its value."""

import random
import re

import pytest
from unicode_rbnf import RbnfEngine

from tests.service.text.fakes import FakeModel, run
from tolka.service.text.rules import rules_for
from tolka.service.text.values import slips

RIGHT = """
zh en | 下午3点半开始。 | It starts at 3:30 p.m.
zh de | 下午3点5分开始。 | Es beginnt um 15:05 Uhr.
ja en | 午後3時半に始まる。 | It starts at 3:30 p.m.
en de | Come at ten past 3 pm. | Komm um 15:10 Uhr.
zh en | 有2万5千人。 | There are 25,000 people.
zh en | 有2万5。 | There are 25,000.
ja en | 3千5百円です。 | It is 3,500 yen.
zh en | 路长20千米。 | The road is 20 km long.
de en | Wir kommen um halb acht. | We come at 7:30.
en fr | It takes 90 minutes. | Cela prend une heure et demie.
en de | We are open 24/7. | Wir haben rund um die Uhr geöffnet.
zh en | 今天打八折。 | It is 20% off today.
ja en | 3割が賛成した。 | 30% agreed.
ja en | 令和6年に始まった。 | It began in 2024.
en th | Come at 8 pm. | มาตอนสองทุ่ม
zh en | 公司有300万用户。 | The company has 3 million users.
zh en | 公司有三百万用户。 | The company has 3,000,000 users.
en zh | It costs 3 to 5 million. | 价格为300万至500万。
ja en | 人口は1億2000万人です。 | The population is 120 million.
en ko | It has 3 million users. | 사용자는 300만명입니다.
en hi | It has 500,000 users. | इसके 5 लाख उपयोगकर्ता हैं।
hi en | कीमत १२,५०,००० है। | The price is 1.25 million.
fa en | قیمت ۲۵۰ دلار است. | The price is 250 dollars.
en ru | It helps 3 million people. | Он помогает 3 миллионам людей.
en es | It costs 2 billion. | Cuesta 2.000 millones.
en ro | It costs 20 million. | Costă 20 de milioane.
en de | It costs $1.5bn. | Es kostet 1,5 Mrd. Dollar.
de en | Es sind 1.200.000 Bäume. | There are 1.2 million trees.
en fr | We counted 2,048 birds. | Nous avons compté 2 048 oiseaux.
es en | Hay 2,048 aves. | There are 2,048 birds.
en de | He is eighty-seven. | Er ist siebenundachtzig.
en fr | He is 97. | Il a quatre-vingt-dix-sept ans.
en de | An 80-year-old came. | Ein Achtzigjähriger kam.
en de | It was in nineteen eighty-four. | Es war 1984.
en de | Two and a half million came. | 2,5 Millionen kamen.
en de | It was in 1950-1953. | Es war 1950-53.
th en | เปิดในปี 2569 | It opens in 2026.
zh en | 那是20世纪80年代。 | That was the 1980s.
de fr | Es war im 19. Jahrhundert. | C'était au XIXe siècle.
zh en | 见第3条和2025万博。 | See Article 3 and Expo 2025.
de en | Wir öffnen um 18 Uhr. | We open at 6 p.m.
de en | Wir öffnen um 18:30 Uhr. | We open at half past six in the evening.
de en | Geöffnet 19-21 Uhr. | Open 7-9 pm.
de en | Es waren 6 am Montag. | There were 6 on Monday.
en de | We close at 11:30 p.m. | Wir schließen um 23.30 Uhr.
en de | We close at 11 p.m. | Wir schließen um 11 Uhr nachts.
en de | We close at 12 a.m. | Wir schließen um Mitternacht.
en fr | We close at 9:45 pm. | Nous fermons à 21 h 45.
en zh | We close at 6:30 p.m. | 我们下午6点半关门。
ja en | 午後3時に始まります。 | It starts at 3 pm.
en de | They won 21:15. | Sie gewannen 21-15.
en de | It starts at 3 PM CET. | Es beginnt um 15 Uhr MEZ.
en zh | It starts at 3 PM EST. | 东部时间下午3点开始。
en de | It opens on 11/23/2026. | Es öffnet am 23.11.2026.
en ja | It opens on 11/23/2026. | 2026年11月23日に開きます。
de en | Es öffnet am 03.04.2026. | It opens on April 3, 2026.
en de | It opens on 03/04/2026. | Es öffnet am 03/04/2026.
en ru | Posted Tue, Mar 5 | Опубликовано во вторник, 5 марта
en de | See you on Saturday. | Bis Sonnabend.
en de | The Sun, 5 planets and Jan. | Die Sonne, 5 Planeten und Jan.
en ace | We counted 2,048 birds at 5 pm. | Kamoe bileueng 2.048 cicem poh 5 pm.
"""

WRONG = """
zh en | 公司有[300万]用户。 | The company has 300 million users. | 3,000,000
en de | It costs [3 billion]. | Es kostet 3 Billionen. | 3.000.000.000
en de | We counted [2,048] birds. | Wir zählten 2,048 Vögel. | 2.048
de en | Es wiegt [2,048] Tonnen. | It weighs 2,048 tons. | 2.048
en de | It costs [17.50] now. | Es kostet jetzt 1750. | 17,50
en de | He is [eighty-seven]. | Er ist achtundzwanzig. | 87
de en | Er ist [dreihundertzwölf] Tage alt. | It is 320 days old. | 312
tr en | O [seksen yedi] yaşında. | He is 78. | 87
en de | I have [seven] cats. | Ich habe acht Katzen. | 7
fa en | قیمت [۲۵۰] دلار است. | The price is 25 dollars. | 250
en de | We close at [11:30 p.m]. | Wir schließen um 11.30 Uhr. | 23:30
en de | Call at [12:15 a.m.] tomorrow. | Ruf morgen um 12:15 Uhr an. | 00:15
en de | We open at [9:45 am] daily. | Wir öffnen täglich um 9:15 Uhr. | 09:45
de en | Wir öffnen um [18 Uhr]. | We open at 6 o'clock. | 6:00\u202fPM
zh en | [下午3点]开始。 | It starts at 3 a.m. | 3:00\u202fPM
en de | It starts at 3 PM [EST]. | Es beginnt um 15 Uhr. |
en de | It opens on [11/23/2026]. | Es öffnet am 11./23./2026. | 23. November 2026
en de | It opens on [03/04/2026]. | Es öffnet am 03.04.2026. |
de en | Es öffnet am [03.04.2026]. | It opens on March 4, 2026. | April 3, 2026
en de | Posted [Tue], Mar 5 | Gepostet am Donnerstag, 5. März | Dienstag
en de | Posted [Mar] 5 | Gepostet am 5. Mai | März
fr en | Il vient [samedi]. | He comes on Sunday. | Saturday
en de | It ends on the [3rd]. | Es endet am 3. Juni. | 3.
"""


def rows(table):
    return [[cell.strip(" ") for cell in line.split("|")] for line in table.strip().split("\n")]


def found(pair, source, translation):
    return [slip[:3] for slip in slips(source, translation, *map(rules_for, pair.split()))]


@pytest.mark.parametrize(("pair", "source", "translation"), rows(RIGHT))
def test_the_same_value_passes_in_any_spelling(pair, source, translation):
    assert found(pair, source, translation) == []


@pytest.mark.parametrize(("pair", "marked", "translation", "written"), rows(WRONG))
def test_another_value_is_found_and_written_the_target_s_way(pair, marked, translation, written):
    place = marked.index("["), marked.index("]") - 1
    assert found(pair, re.sub(r"[][]", "", marked), translation) == [(*place, written or None)]


@pytest.mark.parametrize("language", ["en", "de", "fr", "es", "ru", "tr", "zh", "ja", "th", "hi", "fa", "ar", "sw"])
def test_no_number_that_cldr_spells_out_is_taken_for_another(language):
    engine, choose = RbnfEngine.for_language(language), random.Random(0)
    for number in (choose.randrange(10 ** choose.randrange(2, 8)) for _ in range(60)):
        assert found(f"{language} en", engine.format_number(number).text, f"{number:,}") == []


def test_a_changed_value_is_first_said_more_plainly_and_then_protected():
    model = FakeModel(lambda text: re.sub(r"11:30 p\.m|23:30", "11.30 Uhr", text).replace("We close at", "Zu um"))
    assert run("We close at 11:30 p.m.", model).text == "Zu um 23:30."
    assert model.seen == ["We close at 11:30 p.m.", "We close at 23:30.", "We close at Z71."]


def test_a_plainer_source_that_comes_out_right_is_kept():
    model = FakeModel(lambda text: text.replace("He is", "Er ist").replace("eighty-seven", "achtundzwanzig"))
    assert run("He is eighty-seven.", model).text == "Er ist 87."


def test_an_inflected_surname_is_not_lost():
    model = FakeModel(lambda text: "Potkal jsem pana Havla.")
    run("I met Mr Havel.", model, target="cs")
    assert model.seen == ["I met Mr Havel."]


def test_a_thai_abbreviation_ends_no_sentence():
    model = FakeModel(alphabet=lambda character: True)
    run("เกิดเมื่อ พ.ศ. 2500 ที่กรุงเทพ", model, source="th", target="en")
    assert len(model.seen) == 1
