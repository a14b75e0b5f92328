"""What documentation sites add to Markdown: front matter, links to headings, and the syntax of their generators."""
