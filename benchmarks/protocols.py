"""What each protocol costs through its own client, against `Translate`.

python -m benchmarks.protocols SOURCE
"""

import argparse

import deepl
import grpc
from google.auth.api_key import Credentials
from google.cloud import translate_v2, translate_v3
from google.cloud.translate_v3.services.translation_service.transports import TranslationServiceGrpcTransport

from benchmarks.interfaces import compare
from benchmarks.measures import MEASURED_MODEL, read_lines, spread
from tests.servers import running_server
from tolka import Client


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("source", help="English sentences, one a line")
    parser.add_argument("--model", default=MEASURED_MODEL)
    parser.add_argument("--rounds", type=int, default=9)
    arguments = parser.parse_args()
    document = read_lines(arguments.source, 150)
    with (
        running_server("--model", arguments.model, "--cache-size=0") as server,
        Client(server.grpc_address) as own,
        grpc.insecure_channel(server.grpc_address) as channel,
    ):
        v3 = translate_v3.TranslationServiceClient(transport=TranslationServiceGrpcTransport(channel=channel))
        v2 = translate_v2.Client(credentials=Credentials("any"), client_options={"api_endpoint": server.http_url})
        paid = deepl.DeepLClient("any", server_url=server.http_url)
        fields = {"source_language_code": "en", "target_language_code": "de", "mime_type": "text/plain"}
        ways = {
            "`Translate`": lambda lines: own.translate(lines, "de", source="en"),
            "Google v3": lambda lines: v3.translate_text({"contents": lines, **fields}),
            "Google v2": lambda lines: v2.translate(lines, "de", "text", "en"),
            "DeepL": lambda lines: paid.translate_text(lines, source_lang="EN", target_lang="DE"),
            "LibreTranslate": lambda lines: server.http("/translate", {"q": lines, "source": "en", "target": "de"}),
            "`Translate` with alignment": lambda lines: own.translate(lines, "de", source="en", alignment=True),
        }
        for way in ways.values():
            way(document[:1])
        compare("protocol", ways, spread(document, 12), document, arguments.rounds)


if __name__ == "__main__":
    main()
