"""The command line and the chat window. They call `rag` and `ingest`, and show the results."""
