"""The assistants of a LangGraph Server, and the graphs of a `langgraph.json`."""
