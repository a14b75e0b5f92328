"""Text -> sentences, and their translations -> text. It calls no model, and imports neither `engine` nor `pipeline`.

detection -> checks | restore -> split -> formats | protect -> units | values -> chunks -> document | rules -> words
"""
