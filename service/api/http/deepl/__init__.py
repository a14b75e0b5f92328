"""DeepL's API: its table of endpoints. `requests` reads its fields, and the other two modules answer."""

from tolka.service.api.http.deepl.listings import Listings
from tolka.service.api.http.deepl.translating import Translating
from tolka.service.api.http.endpoints import Endpoint, HttpProtocol, json_response
from tolka.service.errors import status_of


class _Api(Translating, Listings):
    key_field = "auth_key"


PROTOCOL = HttpProtocol(
    _Api,
    (
        Endpoint("/v2/translate", "Translate texts", _Api.translate, methods="POST"),
        Endpoint("/v2/document", "Upload a document", _Api.upload, methods="POST"),
        Endpoint("/v2/document/{id}", "Ask whether it is done", _Api.status, methods="POST"),
        Endpoint("/v2/document/{id}/result", "Download it", _Api.download, methods="POST"),
        Endpoint("/v2/usage", "Count a key's characters", _Api.usage, methods="GET POST"),
        Endpoint("/v2/languages", "List sources or targets", _Api.languages_v2, methods="GET POST"),
        Endpoint("/v3/languages", "List the languages", _Api.languages_v3),
        Endpoint("/v2/glossary-language-pairs", "List the glossaries' pairs", _Api.glossary_pairs),
        Endpoint("/v2/glossaries", "List the glossaries, pair by pair", _Api.glossaries_v2),
        Endpoint("/v2/glossaries/{id}", "Describe one", _Api.glossaries_v2),
        Endpoint("/v2/glossaries/{id}/entries", "Give its terms", _Api.entries_v2),
        Endpoint("/v3/glossaries", "List the glossaries", _Api.glossaries_v3),
        Endpoint("/v3/glossaries/{id}", "Describe one", _Api.glossaries_v3),
        Endpoint("/v3/glossaries/{id}/entries", "Give its terms for a pair", _Api.entries_v3),
    ),
    lambda error: json_response({"message": str(error)}, status_of(error).http),
)
