"""Text -> sentences, and their translations -> text. It calls no model, and imports neither `engine` nor `pipeline`.

detection -> formats -> checks -> split | restore -> protect -> chunks, document -> rules -> words
"""
