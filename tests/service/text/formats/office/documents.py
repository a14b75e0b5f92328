"""Small documents, written by hand."""

import io
import zipfile

WORD = '<w:document xmlns:w="w"><w:body>{}</w:body></w:document>'


def archive(parts, **options):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, **options) as file:
        for name, content in parts.items():
            file.writestr(name, content, zipfile.ZIP_STORED if name == "mimetype" else None)
    return packed.getvalue()


def parts_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as file:
        return {
            name: file.read(name).decode("latin-1" if name.endswith(".png") else "utf-8") for name in file.namelist()
        }


def run(text, properties=""):
    return f'<w:r>{properties and f"<w:rPr>{properties}</w:rPr>"}<w:t xml:space="preserve">{text}</w:t></w:r>'


def docx(*paragraphs):
    return archive({"word/document.xml": WORD.format("".join(f"<w:p>{each}</w:p>" for each in paragraphs))})
