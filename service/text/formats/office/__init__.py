"""Office documents and books. Their paragraphs are lifted out as a small HTML page, and put back from its translation.

So only the words travel, and tags move with them as they do in any HTML.
"""
