"""One small table for each family of checkpoints."""

from tolka.model.families.bart import BART
from tolka.model.families.family import Family
from tolka.model.families.m2m import M2M_100, NLLB
from tolka.model.families.marian import MARIAN
from tolka.model.families.own import OWN
from tolka.model.families.t5 import T5
from tolka.model.files import CONFIG_FILE, Files

_BY_MODEL_TYPE = {"t5": T5, "mt5": T5, "marian": MARIAN, "m2m_100": M2M_100, "bart": BART, OWN.name: OWN}


def family_of(files: Files) -> Family:
    model_type = files.json(CONFIG_FILE).get("model_type")
    if model_type not in _BY_MODEL_TYPE:
        raise files.unsupported(f"the architecture {model_type!r}")
    family = _BY_MODEL_TYPE[model_type]
    is_nllb = family is M2M_100 and not files.find("vocab.json")  # their configs are alike, and their tokenizers not
    return NLLB if is_nllb else family
